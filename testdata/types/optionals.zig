const Flags = packed struct(u16) { level: u3, ready: bool, count: u12 };
const Value = union(enum) { small: u8, large: u64, none };

fn Box(comptime T: type) type {
    return struct {
        held: T,
        comptime limit: u8 = 3,
        const Held = T;
        fn get(self: *const @This()) Held {
            return self.held;
        }
    };
}

const Outer = struct {
    const Inner = extern struct { a: u8, b: u32 };
    flags: Flags,
    value: Value,
    maybe: ?u32,
    nothing: void,
    inner: Inner = .{ .a = 1, .b = 2 },
    box: Box(u24),
};

var outer: Outer = undefined;

export fn held() u32 {
    return outer.box.get();
}

pub const panic = @import("std").debug.no_panic;
