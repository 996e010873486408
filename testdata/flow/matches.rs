// A match on an enum has no bounds check.
#![no_std]

extern "C" {
    fn act(x: i32) -> i32;
}

#[derive(Clone, Copy)]
pub enum Op { Add(i32), Sub(i32), Mul(i32), Call, Twice, Shift(u8), Negate, Halt }

#[no_mangle]
pub unsafe fn step(op: Op, total: i32) -> i32 {
    match op {
        Op::Add(n) => act(total.wrapping_add(n)),
        Op::Sub(n) => act(total).wrapping_sub(n),
        Op::Mul(n) => act(n).wrapping_mul(total),
        Op::Call => act(act(total)),
        Op::Twice => total ^ act(2),
        Op::Shift(n) => act(n as i32) | 1,
        Op::Negate => !act(total),
        Op::Halt => 0,
    }
}

#[no_mangle]
pub unsafe fn run(ops: &[Op], byte: u8) -> i32 {
    let mut total = 0;
    for op in ops {
        total = step(*op, total);
    }
    match byte {
        0 => act(total),
        1 => act(1) ^ total,
        2 => act(2) & total,
        3 => act(total) | 3,
        5 => !act(total),
        _ => total,
    }
}
