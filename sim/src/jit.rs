//! The engine that runs machine code: functions of a few chunks each, over the interpreter's own state.
//!
//! This is the only module with `unsafe`. Its argument rests on the [`Program`]: every slot that
//! an instruction or a table names is below `Program::size`, and every index is masked to the size
//! of its plane or table.
#![allow(unsafe_code)]

mod translate;

use crate::code::Call;
use crate::program::{Chunk, Program, Section};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::settings::Configurable;
use cranelift_codegen::{Context, isa::OwnedTargetIsa};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use gatewright_ir::{Diagnostic, Result};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// Cranelift's time grows faster than a function does, so one ends at about this many instructions.
const FUNCTION_SIZE: usize = 2000;

type Function = unsafe extern "C" fn(state: *mut u64);

/// The code of a program.
pub(crate) struct Compiled {
    /// For each section.
    functions: Vec<Vec<Function>>,
    /// The code holds the addresses of its calls and tables.
    program: Arc<Program>,
    /// It is only ever freed. The lock lets threads share the code.
    module: Mutex<Option<JITModule>>,
}

fn failed(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the JIT has failed: {why}")).help("`--engine interp` needs none")
}

fn host() -> Result<OwnedTargetIsa> {
    if cfg!(not(all(target_endian = "little", target_pointer_width = "64"))) {
        return Err(failed("it needs a little-endian 64-bit machine"));
    }
    let mut flags = cranelift_codegen::settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    // The instructions have been simplified already, and Cranelift's optimiser would only add time.
    for (name, value) in [("opt_level", "none"), ("enable_verifier", verifies), ("unwind_info", "false")] {
        flags.set(name, value).map_err(failed)?;
    }
    cranelift_native::builder()
        .map_err(failed)?
        .finish(cranelift_codegen::settings::Flags::new(flags))
        .map_err(failed)
}

impl Compiled {
    /// Compiles on the threads of the current pool, and gives up if it is cancelled.
    pub(crate) fn new(program: &Arc<Program>, is_cancelled: &AtomicBool) -> Result<Self> {
        let isa = host()?;
        let compile = |(context, builder): &mut (Context, FunctionBuilderContext), chunks: &&[Chunk]| {
            if is_cancelled.load(Ordering::Relaxed) {
                return Err(failed("it was cancelled"));
            }
            context.clear();
            translate::translate(
                program,
                chunks,
                &*isa,
                &mut context.func,
                builder,
                call as *const () as usize,
            );
            let code =
                context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| failed(error.inner))?;
            // The bytes are copied as they are, so they must refer to nothing.
            if code.buffer.relocs().is_empty() {
                Ok(code.code_buffer().to_vec())
            } else {
                Err(failed("it needs a library call"))
            }
        };
        let contexts = || (Context::new(), FunctionBuilderContext::new());
        let sections: Vec<_> = program.sections.iter().map(|section| split(program, section)).collect();
        let codes = sections.concat().par_iter().map_init(contexts, compile).collect::<Result<Vec<_>>>()?;

        let signature = translate::signature(&*isa);
        let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let define = |code: &Vec<u8>| {
            let id = module.declare_anonymous_function(&signature).map_err(failed)?;
            module.define_function_bytes(id, 32, code, &[]).map(|()| id).map_err(failed)
        };
        let ids = codes.iter().map(define).collect::<Result<Vec<_>>>()?;
        module.finalize_definitions().map_err(failed)?;
        // SAFETY: each function was built with the signature of `Function`, in the host's convention.
        let function =
            |&id| unsafe { std::mem::transmute::<*const u8, Function>(module.get_finalized_function(id)) };
        let mut functions = ids.iter().map(function);
        Ok(Self {
            functions: sections.iter().map(|parts| functions.by_ref().take(parts.len()).collect()).collect(),
            program: program.clone(),
            module: Mutex::new(Some(module)),
        })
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

/// The chunks of each function of a section.
fn split<'a>(program: &'a Program, section: &Range<usize>) -> Vec<&'a [Chunk]> {
    let mut size = 0;
    let is_full = move |chunk: &Chunk| {
        size += chunk.blocks.iter().map(Range::len).sum::<usize>();
        let is_full = size >= FUNCTION_SIZE;
        size *= usize::from(!is_full);
        is_full
    };
    program.chunks[section.clone()].split_inclusive(is_full).collect()
}

impl Drop for Compiled {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: the only pointers into the code are `functions`, which go with it.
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
