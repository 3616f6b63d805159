//! Keeps what has no meaning here, such as a verbatim expression, from affecting a result.

use super::{Kind, Netlist, Write};
use gatewright_dialects::word::Word;
use gatewright_ir::{Diagnostic, Loc, Result};

/// Fails if an output depends on an unknown value, and drops the tasks and names that do. Each
/// [`Kind::Unknown`] numbers one of `causes`. Returns where those tasks were.
pub(super) fn isolate(netlist: &mut Netlist, causes: &[Diagnostic]) -> Result<Vec<Loc>> {
    if causes.is_empty() {
        return Ok(Vec::new());
    }
    let sources = spread(netlist);
    let cause = |word: Word| sources[word.0 as usize];
    for port in &netlist.outputs {
        if let Some(cause) = cause(port.word) {
            return Err(causes[cause as usize]
                .clone()
                .help(format!("the output `{}` depends on it", port.name)));
        }
    }
    netlist.signals.retain(|signal| cause(signal.word).is_none());
    let domains = &netlist.domains;
    let dropped = netlist.tasks.extract_if(.., |task| task.words(domains).any(|word| cause(word).is_some()));
    Ok(dropped.map(|task| task.loc).collect())
}

/// For each word, an unknown value that it depends on.
fn spread(netlist: &Netlist) -> Vec<Option<u32>> {
    // Memories are numbered after the words.
    let words = netlist.graph.len();
    let mut users = vec![Vec::new(); words + netlist.memories.len()];
    let mut pending = Vec::new();
    let triggers = |domain: u32| {
        let domain = netlist.domains[domain as usize];
        domain.clock.into_iter().chain(domain.reset)
    };
    for (word, node) in netlist.graph.iter() {
        let user = word.0 as usize;
        node.args.iter().for_each(|arg| users[arg.0 as usize].push(user));
        match node.kind {
            Kind::Unknown(cause) => pending.push((user, cause)),
            Kind::Read(memory) => users[words + memory as usize].push(user),
            Kind::Register(index) => {
                let register = &netlist.registers[index as usize];
                triggers(register.domain)
                    .chain([register.next])
                    .for_each(|arg| users[arg.0 as usize].push(user));
            }
            _ => {}
        }
    }
    for (index, memory) in netlist.memories.iter().enumerate() {
        for arg in memory.writes.iter().flat_map(Write::words).chain(triggers(memory.domain)) {
            users[arg.0 as usize].push(words + index);
        }
    }
    let mut causes = vec![None; users.len()];
    while let Some((node, cause)) = pending.pop() {
        if causes[node].is_none() {
            causes[node] = Some(cause);
            pending.extend(users[node].iter().map(|&user| (user, cause)));
        }
    }
    causes
}
