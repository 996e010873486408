// Indexes past the end of a slice, below an inlined call.
#[inline(always)]
fn pick(values: &[u32], index: usize) -> u32 {
    values[index] // the panic
}

#[inline(never)]
fn lookup(name: &str, index: usize) -> u32 {
    let values = vec![1, 2, name.len() as u32];
    pick(&values, index) + 1 // the inlined call
}

fn main() {
    let index = std::env::args().count() + 6;
    println!("{}", lookup("seven", index)); // main's call
}
