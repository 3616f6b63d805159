//! The choice of engine, and the move from one to the other.

use crate::interpret;
#[cfg(feature = "jit")]
use crate::jit::{Background, Compiled};
use crate::program::{Program, Section};
use gatewright_ir::Result;
use std::sync::Arc;

/// What runs a simulation. All give the same results.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub enum Engine {
    /// Starts in the interpreter, and on a long run moves to machine code once another thread has
    /// compiled it.
    #[default]
    Auto,
    /// The interpreter.
    Interpreter,
    /// Machine code, compiled before the first cycle. It needs the `jit` feature.
    Jit,
}

/// Compiling an instruction takes about as long as interpreting it in this many cycles.
#[cfg(feature = "jit")]
const WARM_UP: u32 = 200;

/// A program, its state, and whatever runs it.
pub(crate) struct Machine {
    pub(crate) program: Arc<Program>,
    pub(crate) state: Vec<u64>,
    #[cfg(feature = "jit")]
    compiled: Option<Compiled>,
    #[cfg(feature = "jit")]
    plan: Plan,
}

#[cfg(feature = "jit")]
enum Plan {
    Stay,
    CompileIn(u32),
    Await(Background),
}

impl Machine {
    pub(crate) fn new(program: Program, engine: Engine) -> Result<Self> {
        let mut state = vec![0; program.size];
        program.constants.iter().for_each(|(&slot, &value)| state[slot as usize] = value);
        let program = Arc::new(program);
        #[cfg(not(feature = "jit"))]
        if engine == Engine::Jit {
            return Err(gatewright_ir::Diagnostic::new("this build has no JIT")
                .help("build it with the `jit` feature"));
        }
        Ok(Self {
            #[cfg(feature = "jit")]
            compiled: (engine == Engine::Jit).then(|| Compiled::new(&program)).transpose()?,
            #[cfg(feature = "jit")]
            plan: if engine == Engine::Auto { Plan::CompileIn(WARM_UP) } else { Plan::Stay },
            program,
            state,
        })
    }

    /// The engine that is at work now.
    pub(crate) fn engine(&self) -> Engine {
        #[cfg(feature = "jit")]
        if self.compiled.is_some() {
            return Engine::Jit;
        }
        Engine::Interpreter
    }

    /// Notes that a cycle has passed. If compiling fails, the interpreter goes on.
    #[inline]
    pub(crate) fn tick(&mut self) {
        #[cfg(feature = "jit")]
        match &mut self.plan {
            Plan::Stay => {}
            Plan::CompileIn(0) => {
                self.plan = Background::start(&self.program).map_or(Plan::Stay, Plan::Await)
            }
            Plan::CompileIn(cycles) => *cycles -= 1,
            Plan::Await(background) => {
                if let Some(result) = background.poll() {
                    (self.compiled, self.plan) = (result.ok(), Plan::Stay);
                }
            }
        }
    }

    /// Runs the blocks of a section that are awake, and says whether there were any.
    #[inline]
    pub(crate) fn run(&mut self, section: impl FnOnce(&Program) -> &Section) -> bool {
        let section = section(&self.program).clone();
        #[cfg(feature = "jit")]
        if let Some(compiled) = &self.compiled {
            return compiled.run(section, &mut self.state);
        }
        let mut any = false;
        for chunk in &self.program.chunks[section] {
            any |= self.state[chunk.flags as usize] != 0;
            interpret::run(&self.program, chunk, &mut self.state);
        }
        any
    }
}
