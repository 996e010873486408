// Enums with a tag, with a niche and with a negative discriminant, and a struct that the compiler reorders.
#![no_std]

pub enum Shape {
    Point,
    Circle(u8, u64),
    Square { side: u16 },
}

#[repr(i8)]
pub enum Signed {
    Low(u32) = -2,
    High = 100,
}

pub struct Mixed {
    pub small: u8,
    pub large: u64,
    pub name: Option<&'static u8>,
    pub bytes: [u8; 3],
}

pub struct Unsized {
    pub count: u32,
    pub rest: [u32],
}

#[no_mangle]
pub fn keep(_: &Shape, _: &Signed, _: &Mixed, _: &Unsized) {}
