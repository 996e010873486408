# Has gdb write the core of a stopped 64-bit RISC-V program, with its registers and its stack, as the kernel lays them out.
# qemu-user dumps no cores for this machine, and gdb 13's gcore writes the registers in the host's layout.
import struct
import gdb

PAGE, SEGMENTATION_FAULT = 4096, 11


def number(expression):
    return int(gdb.parse_and_eval("(long) " + expression)) % 2**64


def note(kind, data):
    return struct.pack("<III8s", 5, len(data), kind, b"CORE") + data


start, stack = number("$sp") // PAGE * PAGE, b""
try:
    while len(stack) < 16 * PAGE:
        stack += bytes(gdb.selected_inferior().read_memory(start + len(stack), PAGE))
except gdb.MemoryError:
    pass
registers = [number("$pc")] + [number("$x%d" % n) for n in range(1, 32)]
code, end, entry = number("&__ehdr_start"), number("&_end"), number("&_start")
path = gdb.current_progspace().filename.encode() + b"\0"
notes = note(1, struct.pack("<12xH18xI76x32Q8x", SEGMENTATION_FAULT, 1, *registers))
notes += note(6, struct.pack("<6Q", 3, code + 64, 9, entry, 0, 0))
files = struct.pack("<8Q", 2, PAGE, code, code + PAGE, 0, code + PAGE, end, 1) + path * 2
notes += note(0x46494C45, files + bytes(-len(files) % 4))
with open("dumped", "wb") as core:
    core.write(struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 243, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0))
    core.write(struct.pack("<II6Q", 4, 0, 176, 0, 0, len(notes), 0, 4))
    core.write(struct.pack("<II6Q", 1, 6, 176 + len(notes), start, 0, len(stack), len(stack), 1))
    core.write(notes + stack)
