// Prints what panics, threads and matches did. With an argument it takes paths that training never does.
use std::{cell::Cell, collections::BTreeMap, panic, sync::atomic::*, thread};

static DROPS: AtomicU64 = AtomicU64::new(0);
thread_local!(static OWN: Cell<u64> = Cell::new(5));

struct Guard(u64);
impl Drop for Guard {
    fn drop(&mut self) {
        DROPS.fetch_add(self.0, Ordering::Relaxed);
    }
}

#[inline(never)]
fn choose(i: u64, cases: u64) -> u64 {
    let _guard = Guard(i);
    match i % cases {
        0 => OWN.with(|own| own.replace(i)),
        1 => format!("{i:x}{:.2}", i as f64 / 3.0).len() as u64,
        2 => panic!("case {i}"),
        3 => "17".parse().unwrap(),
        4 => vec![1, 2][i as usize],
        5 => 100 / (i % 2),
        6 => panic::resume_unwind(Box::new(i)),
        _ => thread::spawn(move || choose(i - 1, cases)).join().is_err() as u64,
    }
}

fn main() {
    let cases = if std::env::args().count() > 1 { 8 } else { 4 };
    panic::set_hook(Box::new(|_| {}));
    let work = move || {
        let mut seen = BTreeMap::new();
        for i in 0..16 {
            *seen.entry(panic::catch_unwind(|| choose(i, cases)).ok()).or_insert(0) += 1;
        }
        seen
    };
    for thread in [thread::spawn(work), thread::spawn(work)] {
        println!("{:?}", thread.join().unwrap());
    }
    println!("{} {DROPS:?}", thread::spawn(move || choose(2, cases)).join().is_err());
}
