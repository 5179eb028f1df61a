#!/usr/bin/python3
"""A protoc plugin that writes the API's enums as C++, C and Python, from proto/ alone.

`./dev format` runs it, and `./dev lint` checks that its output is current. The output is checked
in, because the Python package builds from source with no protoc.
"""

import re
import sys
from dataclasses import dataclass

import grpc
from google.protobuf.compiler import plugin_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

RENAMED = {"ViewKind": "View", "ErrorReason": "Reason"}
NOTICE = "Generated from proto/barlease/v1 by proto/enums.py. Do not edit."
HEADER = f"// {NOTICE}\n\n#pragma once\n\n"
# Where C's constants do not begin with their enum's name.
C_PREFIXES = {
    "DeviceKind": "DEVICE",
    "DeviceState": "DEVICE",
    "LeaseState": "LEASE",
    "EndCause": "END",
    "ReaderPolicy": "READER",
    "StreamLayout": "LAYOUT",
}
# Where C has a use for zero: no such view, no filter, no end yet, no reason that is known here,
# and no choice made.
C_ZEROS = {
    "Enforcement": "NONE",
    "LeaseState": "ANY",
    "EndCause": "NONE",
    "Reason": "UNKNOWN",
    "ReaderPolicy": "DEFAULT",
    "StreamLayout": "DEFAULT",
}
# C has sets of these, so each value is a bit.
C_BITS = ("Proof", "View")


@dataclass
class Value:
    # The name less its enum's prefix: "HOLDER_EXITED".
    name: str
    number: int
    comment: str


@dataclass
class Enum:
    name: str
    wire_name: str
    values: list[Value]

    @property
    def c_name(self) -> str:
        return re.sub("(?<=.)(?=[A-Z])", "_", self.name).lower()


def enums_of(file: FileDescriptorProto) -> list[Enum]:
    comments = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}
    enums = []
    for i, enum in enumerate(file.enum_type):
        prefix = enum.value[0].name.removesuffix("UNSPECIFIED")
        values = [
            Value(value.name.removeprefix(prefix), value.number, comments.get((5, i, 2, j), ""))
            for j, value in enumerate(enum.value)
        ]
        if [value.number for value in values] != list(range(len(values))):
            sys.exit(f"number the values of {enum.name} from 0, with no gap")
        enums.append(Enum(RENAMED.get(enum.name, enum.name), enum.name, values))
    return enums


def definition(enum: Enum) -> str:
    names = ["k" + value.name.title().replace("_", "") for value in enum.values]
    # An active lease has no end cause. For every other enum, zero is no valid value.
    names[:2] = ["kNone", names[1]] if enum.name == "EndCause" else [f"{names[1]} = 1"]
    words = [v.name if enum.name == "Reason" else v.name.lower() for v in enum.values]
    quoted = ", ".join(f'"{word}"' for word in words)
    return (
        f"enum class {enum.name} {{ {', '.join(names)} }};\n"
        f"template <> inline constexpr std::array kWords<{enum.name}>{{{quoted}}};\n\n"
    )


def grpc_code(reason: Value) -> int:
    """Each reason's comment in errors.proto begins with the name of its gRPC code."""
    named = re.match(r" ([A-Z_]+)[:.]", reason.comment)
    return int(grpc.StatusCode[named[1] if named else "UNKNOWN"].value[0])


def public_header(enums: list[Enum]) -> str:
    (reasons,) = (enum.values for enum in enums if enum.name == "Reason")
    return f"""{HEADER}#include <array>
#include <cstddef>
#include <string_view>

namespace barlease {{

// The word for each value of an enum, by number. The .proto files describe the values.
template <class Enum> inline constexpr auto kWords = nullptr;

{"".join(map(definition, enums))}
// "holder_exited", or for a reason "RANGE_CONFLICT". A value from a newer broker is "unspecified".
template <class Enum> constexpr const char* WordFor(Enum value) {{
  const auto number = static_cast<size_t>(value);
  return kWords<Enum>[number < kWords<Enum>.size() ? number : 0];
}}

// The reverse of WordFor. A word that it does not know gives zero.
template <class Enum> constexpr Enum ValueNamed(std::string_view word) {{
  size_t number = kWords<Enum>.size() - 1;
  while (number != 0 && word != kWords<Enum>[number]) --number;
  return static_cast<Enum>(number);
}}

// The canonical gRPC code of a call that fails for this reason.
constexpr int CodeOf(Reason reason) {{
  constexpr std::array kCodes{{{", ".join(str(grpc_code(reason)) for reason in reasons)}}};
  const auto number = static_cast<size_t>(reason);
  return kCodes[number < kCodes.size() ? number : 0];
}}

}}  // namespace barlease
"""


def wire_header(enums: list[Enum]) -> str:
    conversions = "".join(
        f"constexpr {to} {function}({of} value) {{ return static_cast<{to}>(value); }}\n"
        for enum in enums
        for function, of, to in [
            ("ToWire", enum.name, f"v1::{enum.wire_name}"),
            ("FromWire", f"v1::{enum.wire_name}", enum.name),
        ]
    )
    return f"""{HEADER}#include "barlease/enums.h"
#include "barlease/v1/errors.pb.h"
#include "barlease/v1/resources.pb.h"
#include "barlease/v1/streams.pb.h"

namespace barlease {{

{conversions}
}}  // namespace barlease
"""


def c_header(enums: list[Enum]) -> str:
    text = (
        f"{HEADER}// The .proto files describe the values. Those of a proof and a view are bits.\n"
        "// NOLINTBEGIN(modernize-use-using): this header is C.\n"
    )
    for enum in enums:
        prefix = "BARLEASE_" + C_PREFIXES.get(enum.name, enum.c_name.upper())
        constants = [f"{prefix}_{C_ZEROS[enum.name]} = 0"] if enum.name in C_ZEROS else []
        for value in enum.values[1:]:
            number = 1 << value.number - 1 if enum.name in C_BITS else value.number
            constants.append(f"{prefix}_{value.name} = {number}")
        text += f"\ntypedef enum {{ {', '.join(constants)} }} barlease_{enum.c_name}_t;\n"
    return text + "\n// NOLINTEND(modernize-use-using)\n"


def c_conversions(enums: list[Enum]) -> str:
    text = f'{HEADER}#include "barlease/c/enums.h"\n#include "barlease/enums.h"\n\n'
    text += "namespace barlease {\n\n"
    for enum in enums:
        to = f"barlease_{enum.c_name}_t"
        number = "1 << (static_cast<int>(value) - 1)" if enum.name in C_BITS else "value"
        text += f"inline {to} ToC({enum.name} value) {{ return static_cast<{to}>({number}); }}\n"
    return text + "\n}  // namespace barlease\n"


def python_module(enums: list[Enum]) -> str:
    text = f"# {NOTICE}\n\nimport enum\nfrom typing import Literal\n\n"
    for enum in enums:
        if enum.name != "Reason":
            text += f"{enum.name} = Literal{[value.name.lower() for value in enum.values[1:]]}\n"
    (reasons,) = (enum.values[1:] for enum in enums if enum.name == "Reason")
    members = "".join(f"    {reason.name} = {reason.name!r}\n" for reason in reasons)
    return f"""{text}

class Reason(str, enum.Enum):
    \"""Why a call failed. Each is also its own name as a string.\"""

{members}
    __str__ = str.__str__
    __repr__ = str.__repr__
"""


OUTPUTS = {
    "proto/include/barlease/enums.h": public_header,
    "proto/wire_enums.h": wire_header,
    "clients/cpp/include/barlease/c/enums.h": c_header,
    "clients/cpp/c_api/enums.h": c_conversions,
    "clients/python/src/barlease/_enums.py": python_module,
}


def main() -> None:
    request = plugin_pb2.CodeGeneratorRequest.FromString(sys.stdin.buffer.read())
    ours = [file for file in request.proto_file if file.name in request.file_to_generate]
    enums = [enum for file in ours for enum in enums_of(file)]
    response = plugin_pb2.CodeGeneratorResponse(
        supported_features=plugin_pb2.CodeGeneratorResponse.FEATURE_PROTO3_OPTIONAL
    )
    for name, write in OUTPUTS.items():
        response.file.add(name=name, content=write(enums))
    sys.stdout.buffer.write(response.SerializeToString())


if __name__ == "__main__":
    main()
