//! The engine that runs machine code: a function for each chunk, over the interpreter's own state.
//!
//! This is the only module with `unsafe`. Its argument rests on the [`Program`]: every slot that
//! an instruction names is below `Program::size`, and every index is masked to the size of its plane.
#![allow(unsafe_code)]

mod translate;

use crate::program::{Call, Program, Section};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::settings::Configurable;
use cranelift_codegen::{Context, isa::OwnedTargetIsa};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use gatewright_ir::{Diagnostic, Result};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

type Function = unsafe extern "C" fn(state: *mut u64);

/// The code of a program.
pub(crate) struct Compiled {
    /// For each chunk.
    functions: Vec<Function>,
    /// The code holds the addresses of its calls.
    program: Arc<Program>,
    module: Option<JITModule>,
}

fn failed(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the JIT has failed: {why}")).help("`--engine interp` needs none")
}

fn host() -> Result<OwnedTargetIsa> {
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
    /// Compiles on the threads of the current pool.
    pub(crate) fn new(program: &Arc<Program>) -> Result<Self> {
        Self::unless(program, &AtomicBool::new(false))
    }

    fn unless(program: &Arc<Program>, is_cancelled: &AtomicBool) -> Result<Self> {
        let isa = host()?;
        let compile = |(context, builder): &mut (Context, FunctionBuilderContext), chunk| {
            if is_cancelled.load(Ordering::Relaxed) {
                return Err(failed("it was cancelled"));
            }
            context.clear();
            translate::translate(
                program,
                chunk,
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
        let codes = program.chunks.par_iter().map_init(contexts, compile).collect::<Result<Vec<_>>>()?;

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
        Ok(Self {
            functions: ids.iter().map(function).collect(),
            program: program.clone(),
            module: Some(module),
        })
    }

    /// Runs the chunks of a section that have a block awake, and says whether there were any.
    #[inline]
    pub(crate) fn run(&self, section: Section, state: &mut [u64]) -> bool {
        assert_eq!(state.len(), self.program.size);
        let Some(first) = self.program.chunks.get(section.start).map(|chunk| chunk.flags as usize) else {
            return false;
        };
        let mut any = false;
        for (function, flags) in self.functions[section].iter().zip(first..) {
            if state[flags] != 0 {
                any = true;
                // SAFETY: the code is alive, and touches only the `size` slots that `state` has.
                unsafe { function(state.as_mut_ptr()) };
            }
        }
        any
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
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

/// A compilation on a thread of its own. Dropping it makes that give up.
pub(crate) struct Background {
    thread: Option<JoinHandle<Result<Compiled>>>,
    is_cancelled: Arc<AtomicBool>,
}

impl Background {
    pub(crate) fn start(program: &Arc<Program>) -> Option<Self> {
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let (program, flag) = (program.clone(), is_cancelled.clone());
        // The simulation keeps a thread for itself.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads().max(2) - 1)
            .build()
            .ok()?;
        let work = move || pool.install(|| Compiled::unless(&program, &flag));
        Some(Self { thread: Some(thread::Builder::new().spawn(work).ok()?), is_cancelled })
    }

    /// The result, once it is ready.
    pub(crate) fn poll(&mut self) -> Option<Result<Compiled>> {
        let thread = self.thread.take_if(|thread| thread.is_finished())?;
        Some(thread.join().unwrap_or_else(|_| Err(failed("its thread has panicked"))))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}
