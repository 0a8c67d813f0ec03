"""Class files made by hand, for what javac never writes: rare bytecodes, and wrong code."""

import re
import struct

from support.scenario import SOURCE

ROWS = re.findall(r"^ +(RUNS|LACKS)\((\w+),", (SOURCE / "classfile/bytecode_list.h").read_text(),
                  re.MULTILINE)
OPCODES = {name: number for number, (_, name) in enumerate(ROWS)}
SUPPORTED = {name for kind, name in ROWS if kind == "RUNS"}
PUBLIC_STATIC = 9
LAST_VERSION_WITHOUT_STACK_MAPS = 49


def u2(*values):
    return struct.pack(f">{len(values)}H", *values)


def counted(items):
    return u2(len(items)) + b"".join(items)


def assemble(code):
    """Words are bytecodes or single bytes; "s:N" is two bytes and "i:N" four."""
    out = b""
    for word in code.split():
        size = {"s:": 2, "i:": 4}.get(word[:2], 1)
        number = OPCODES[word] if word in OPCODES else int(word.split(":")[-1])
        out += (number % 256**size).to_bytes(size, "big")
    return out


class ClassWriter:
    def __init__(self, name, version=LAST_VERSION_WITHOUT_STACK_MAPS):
        self.version = version
        self.name, self.constants, self.fields, self.methods = name, [], [], []
        self.this = self.constant(7, u2(self.text(name)))
        self.parent = self.constant(7, u2(self.text("java/lang/Object")))

    def constant(self, tag, body):
        self.constants.append(bytes([tag]) + body)
        return len(self.constants)

    def text(self, text):
        return self.constant(1, u2(len(text.encode())) + text.encode())

    def reference(self, name, descriptor, owner=None):
        """A new constant for a member, by default of this class, as an operand."""
        member = self.constant(12, u2(self.text(name), self.text(descriptor)))
        return f"s:{self.constant(10 if descriptor[0] == '(' else 9, u2(owner or self.this, member))}"

    def attribute(self, name, body):
        return u2(self.text(name)) + struct.pack(">I", len(body)) + body

    def field(self, name, descriptor, value=None):
        values = [] if value is None else [
            self.attribute("ConstantValue", u2(self.constant(3, struct.pack(">i", value))))]
        self.fields.append(u2(PUBLIC_STATIC, self.text(name), self.text(descriptor)) + counted(values))

    def method(self, name, descriptor, code, stack=8, locals=4, access=PUBLIC_STATIC, handlers=(), **tables):
        """A handler is (start, end, target). `tables` are the code's attributes, as lists of rows."""
        code = assemble(code)
        body = u2(stack, locals) + struct.pack(">I", len(code)) + code
        body += counted([u2(*handler, 0) for handler in handlers])
        body += counted([self.attribute(name, counted(rows)) for name, rows in tables.items()])
        self.methods.append(u2(access, self.text(name), self.text(descriptor))
                            + counted([self.attribute("Code", body)]))
        return self

    def save(self, folder):
        path = folder / f"{self.name}.class"
        path.write_bytes(
            b"\xca\xfe\xba\xbe" + u2(0, self.version, len(self.constants) + 1)
            + b"".join(self.constants) + u2(0x21, self.this, self.parent, 0)
            + counted(self.fields) + counted(self.methods) + u2(0))
        return path
