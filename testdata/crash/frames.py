# Has gdb print, as JSON, every thread's frames with the values of their scalars and of their structs' scalars.
import json, os
import gdb

WHOLE = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_PTR)


def add(values, name, value, depth):
    try:
        kind = value.type.strip_typedefs()
        if kind.code == gdb.TYPE_CODE_STRUCT and depth == 0:
            for field in kind.fields():
                if field.name and not field.is_base_class and hasattr(field, "bitpos"):
                    add(values, name + "." + field.name, value[field], 1)
        elif value.is_optimized_out:
            pass
        elif kind.code in WHOLE:
            values.setdefault(name, []).append(str(int(value)))
        elif kind.code == gdb.TYPE_CODE_FLT:
            values.setdefault(name, []).append(repr(float(value)))
        elif kind.code in (gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL):
            values.setdefault(name, []).append(str(value).split("::")[-1])
    except gdb.error:
        pass


def values_of(frame):
    values = {}
    try:
        block = frame.block()
    except RuntimeError:
        return values
    while block:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                try:
                    add(values, symbol.name, frame.read_var(symbol), 0)
                except gdb.error:
                    pass
        block = None if block.function else block.superblock
    return values


gdb.execute("set backtrace past-main on")
gdb.execute("set backtrace past-entry on")
threads = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frames, frame = threads.setdefault(thread.ptid[1], []), gdb.newest_frame()
    while frame and len(frames) < 500:
        place = frame.find_sal()
        frames.append({
            "address": hex(frame.pc()),
            "function": frame.name() or "",
            "file": os.path.basename(place.symtab.filename) if place.symtab else "",
            "line": place.line,
            "signal": frame.type() == gdb.SIGTRAMP_FRAME,
            "values": values_of(frame),
        })
        frame = frame.older()
print("frames:", json.dumps(threads))
