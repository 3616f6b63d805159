//! The choice of engine, and the move from one program to another.

use crate::interpret;
use crate::model::Model;
use crate::profile::Profile;
use crate::program::{Program, Section};
#[cfg(feature = "jit")]
use crate::{jit, jit::Compiled, tuner::Tuner};
use gatewright_ir::Result;
use std::sync::Arc;

/// What runs a simulation. All give the same results.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub enum Engine {
    /// Machine code where there is a JIT: at once on x86-64, and elsewhere after a start in the interpreter.
    /// As the run goes on, another thread compiles for what the design has been doing, and the run moves to that.
    #[default]
    Auto,
    /// The interpreter.
    Interpreter,
    /// Machine code, compiled before the first cycle and again as in `Auto`. It needs the `jit` feature.
    Jit,
}

/// A model, its state, and whatever runs it.
pub(crate) struct Machine {
    pub(crate) model: Arc<Model>,
    pub(crate) program: Arc<Program>,
    /// The model's slots, and then the program's.
    pub(crate) state: Vec<u64>,
    #[cfg(feature = "jit")]
    compiled: Option<Arc<Compiled>>,
    #[cfg(feature = "jit")]
    tuner: Tuner,
}

impl Machine {
    pub(crate) fn new(model: Model, engine: Engine) -> Result<Self> {
        #[cfg(not(feature = "jit"))]
        if engine == Engine::Jit {
            return Err(gatewright_ir::Diagnostic::new("this build has no JIT")
                .help("build it with the `jit` feature"));
        }
        let program = Arc::new(Program::new(&model, &Profile::guess(&model)));
        let mut machine = Self {
            #[cfg(feature = "jit")]
            compiled: match engine {
                Engine::Jit => Some(Compiled::new(&program, &false.into())?.into()),
                Engine::Auto if jit::IS_QUICK => Compiled::new(&program, &false.into()).ok().map(Arc::new),
                _ => None,
            },
            #[cfg(feature = "jit")]
            tuner: Tuner::new(&model, engine),
            state: vec![0; program.size],
            model: Arc::new(model),
            program: program.clone(),
        };
        machine.install(program);
        Ok(machine)
    }

    /// Another with the same state, which runs the code that this one compiles.
    pub(crate) fn fork(&self) -> Self {
        Self {
            model: self.model.clone(),
            program: self.program.clone(),
            state: self.state.clone(),
            #[cfg(feature = "jit")]
            compiled: self.compiled.clone(),
            #[cfg(feature = "jit")]
            tuner: self.tuner.follower(),
        }
    }

    /// Makes all state zero.
    pub(crate) fn clear(&mut self) {
        self.state.fill(0);
        self.install(self.program.clone());
    }

    /// The design must settle before anything is read.
    fn install(&mut self, program: Arc<Program>) {
        self.state.truncate(self.model.size());
        self.state.resize(program.size, 0);
        program.constants.iter().for_each(|(&slot, &value)| self.state[slot as usize] = value);
        self.program = program;
        self.restart();
    }

    pub(crate) fn reschedule(&mut self, seed: u64) -> Result<()> {
        let program = Arc::new(Program::new(&self.model, &Profile::arbitrary(&self.model, seed)));
        #[cfg(feature = "jit")]
        if let Some(compiled) = &mut self.compiled {
            *compiled = Compiled::new(&program, &false.into())?.into();
        }
        self.install(program);
        Ok(())
    }

    /// Must follow a change of a register or a memory from outside.
    pub(crate) fn restart(&mut self) {
        self.program.restart(&mut self.state);
    }

    /// The engine that is at work now.
    pub(crate) fn engine(&self) -> Engine {
        #[cfg(feature = "jit")]
        if self.compiled.is_some() {
            return Engine::Jit;
        }
        Engine::Interpreter
    }

    /// Notes that the design has settled, and its clocks are about to rise.
    #[inline]
    pub(crate) fn tick(&mut self) {
        #[cfg(feature = "jit")]
        if let Some(compiled) = self.tuner.tick(&self.model, &self.program, &self.state) {
            self.install(compiled.program().clone());
            self.compiled = Some(compiled);
        }
    }

    /// Whether a block of a section has its flag set.
    #[inline]
    pub(crate) fn is_awake(&self, section: Section) -> bool {
        self.program.chunks_of(section).iter().any(|chunk| self.state[chunk.flags as usize] != 0)
    }

    /// Gives the state of these domains its next values, all at once. The logic must have run.
    #[inline]
    pub(crate) fn fire(&mut self, domains: &[u32]) {
        domains.iter().for_each(|&domain| self.run(Section::Edge(domain)));
        domains.iter().for_each(|&domain| self.run(Section::Commit(domain)));
    }

    /// Runs the blocks of a section that are awake.
    #[inline]
    pub(crate) fn run(&mut self, section: Section) {
        #[cfg(feature = "jit")]
        if let Some(compiled) = &self.compiled {
            return compiled.run(section, &mut self.state);
        }
        self.program
            .chunks_of(section)
            .iter()
            .for_each(|chunk| interpret::run(&self.program, chunk, &mut self.state));
    }
}
