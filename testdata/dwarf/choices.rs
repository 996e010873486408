pub enum Choice {
    Pair(u8, u64),
    Text { text: &'static str },
    Neither,
}

pub struct Reordered(pub u8, pub u64, pub (), pub Option<u16>);

pub fn weigh(choices: &[Choice], extra: Reordered) -> u64 {
    let each = |choice: &Choice| match choice {
        Choice::Pair(a, b) => *a as u64 + b,
        Choice::Text { text } => text.len() as u64,
        Choice::Neither => extra.1,
    };
    choices.iter().map(each).sum()
}
