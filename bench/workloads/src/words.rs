// Counts the words of its arguments' files on threads. Its point is to pull in much of the standard library.
use std::collections::{BTreeMap, HashMap};
use std::{env, fs, panic, sync::mpsc, thread};

fn count(text: &str) -> HashMap<String, u64> {
    let mut counts = HashMap::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        *counts.entry(word.to_lowercase()).or_default() += 1;
    }
    counts
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    for path in env::args().skip(1) {
        let sender = sender.clone();
        thread::spawn(move || sender.send(panic::catch_unwind(|| count(&fs::read_to_string(path).unwrap()))));
    }
    drop(sender);
    let mut total = BTreeMap::<String, u64>::new();
    for (word, count) in receiver.into_iter().flatten().flatten() {
        *total.entry(word).or_default() += count;
    }
    let mut ranked: Vec<_> = total.into_iter().collect();
    ranked.sort_by_key(|(_, count)| u64::MAX - count);
    for (word, count) in ranked.iter().take(20) {
        println!("{count:8} {word}");
    }
}
