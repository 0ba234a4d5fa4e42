"""Loads compiled hooks into this process."""

from functools import cache
from typing import Any

from llvmlite import binding as llvm


@cache
def processor() -> tuple[str, str, str]:
    """What machine code must be compiled for to run here."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    triple, name, features = processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)


@cache  # Also keeps the code mapped.
def _engine(code: bytes) -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


@cache
def hook_address(code: bytes, hook: str) -> int:
    return int(_engine(code).get_function_address("dtsa_" + hook))
