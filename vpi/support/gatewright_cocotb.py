"""Gatewright for cocotb's Python runner.

Importing this adds the simulator `gatewright` to cocotb's own `get_runner`. The `get_runner` here
gives Gatewright whatever is asked for, so a script needs only its import changed.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from cocotb_tools.runner import SUPPORTED_RUNNERS, PathLike, Runner, Verilog, as_sv_literal


class Gatewright(Runner):
    """There is nothing to build: `build` only notes the sources, which `test` then reads."""

    supported_gpi_interfaces: ClassVar[dict[str, list[str]]] = {"verilog": ["vpi"]}

    def _simulator_in_path(self) -> None:
        if shutil.which("gatewright") is None:
            raise SystemExit("ERROR: gatewright executable not found!")

    def _set_sources(self, sources: Sequence[Any]) -> None:
        """cocotb knows files by the extensions of Verilog and VHDL, and so would refuse MLIR and Calyx."""
        tagged = [Verilog(source) if isinstance(source, (str, Path)) else source for source in sources]
        super()._set_sources(tagged)

    def _get_include_options(self, includes: Sequence[PathLike]) -> list[str]:
        return [f"-I{folder}" for folder in includes]

    def _get_define_options(self, defines: Mapping[str, Any]) -> list[str]:
        return [f"-D{name}={as_sv_literal(value)}" for name, value in defines.items()]

    def _get_parameter_options(self, parameters: Mapping[str, object]) -> list[str]:
        values = {
            name: int(value) if isinstance(value, bool) else value for name, value in parameters.items()
        }
        return [f"-P{name}={value}" for name, value in values.items()]

    def _waves_file(self) -> str | None:
        return f"{self.sim_hdl_toplevel}.fst"

    def _build_command(self) -> Sequence[list[str]]:
        self._build_timescale = self.timescale
        return []

    def _test_command(self) -> Sequence[list[str]]:
        command = [*self._get_sim_cmd_prefix(), "gatewright", "cocotb"]
        command += [str(source) for source in self.sources + self.verilog_sources]
        command += ["--top", self.sim_hdl_toplevel, "--module", self.test_module]
        command += ["--results", self.env["COCOTB_RESULTS_FILE"]]
        command += self._get_include_options(self.includes)
        command += self._get_define_options(self.defines)
        command += self._get_parameter_options(self.parameters)
        if timescale := self.timescale or self._build_timescale:
            command += ["--timescale", "/".join(timescale)]
        if self.waves:
            command += ["--wave", str(self._waves_file())]
        return [[*command, *self.build_args, *self.test_args, *self.plusargs, *self._get_sim_cmd_suffix()]]


SUPPORTED_RUNNERS["gatewright"] = Gatewright


def get_runner(_simulator: str = "gatewright") -> Runner:
    """Takes the place of cocotb's function of this name."""
    return Gatewright()
