//! The engine that runs machine code, over the interpreter's own state.
//!
//! x86-64 has a translator of its own, and Cranelift serves other processors. So that those are not
//! left untested, this crate's unit tests use Cranelift on any machine.
//!
//! This is the crate's only module with `unsafe`. Its argument rests on the [`Program`]: every slot that
//! an instruction or a table names is below `Program::size`, and every index is masked to the size
//! of its plane or table.
#![allow(unsafe_code)]

#[cfg(any(test, not(all(target_arch = "x86_64", unix))))]
mod cranelift;
#[cfg(all(target_arch = "x86_64", unix, not(test)))]
mod x86;

#[cfg(any(test, not(all(target_arch = "x86_64", unix))))]
use cranelift as backend;
#[cfg(all(target_arch = "x86_64", unix, not(test)))]
use x86 as backend;

use crate::code::Call;
use crate::program::{Program, Section};
use gatewright_ir::{Diagnostic, Result};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Whether compiling takes less time than the interpreter does for a few hundred cycles.
pub(crate) const IS_QUICK: bool = backend::IS_QUICK;

type Function = unsafe extern "C" fn(state: *mut u64);

/// The code of a program.
pub(crate) struct Compiled {
    /// For each section.
    functions: Vec<Vec<Function>>,
    /// The code holds the addresses of its calls and tables.
    program: Arc<Program>,
    _code: backend::Executable,
}

fn failed(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the JIT has failed: {why}")).help("`--engine interp` needs none")
}

impl Compiled {
    /// It may use the threads of the current pool, and give up if it is cancelled.
    pub(crate) fn new(program: &Arc<Program>, is_cancelled: &AtomicBool) -> Result<Self> {
        let (code, sections) = backend::compile(program, call as *const () as usize, is_cancelled)?;
        // SAFETY: each function was built with the signature of `Function`, in the host's convention.
        let function = |&start| unsafe { std::mem::transmute::<*const u8, Function>(start) };
        let functions = sections.iter().map(|starts| starts.iter().map(function).collect()).collect();
        Ok(Self { functions, program: program.clone(), _code: code })
    }

    pub(crate) fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Runs the blocks of a section that are awake.
    #[inline]
    pub(crate) fn run(&self, section: Section, state: &mut [u64]) {
        assert_eq!(state.len(), self.program.size);
        for function in &self.functions[section.index()] {
            // SAFETY: the code is alive, and touches only the `size` slots that `state` has.
            unsafe { function(state.as_mut_ptr()) };
        }
    }
}

#[cfg(any(test, not(all(target_arch = "x86_64", unix))))]
impl Drop for cranelift::Executable {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().ok().and_then(Option::take) {
            // SAFETY: the only pointers into the code are the `functions` of the `Compiled` that it goes with.
            unsafe { module.free_memory() };
        }
    }
}

/// What compiled code calls for a [`Call`].
unsafe extern "C" fn call(call: *const Call, state: *mut u64, size: usize) -> u64 {
    // SAFETY: the code passes a call of the program that `Compiled` keeps alive, and the state that
    // `Compiled::run` has lent it, with its length.
    unsafe { (*call).run(std::slice::from_raw_parts_mut(state, size)) }
}
