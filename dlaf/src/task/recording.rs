//! The task graph of one rank, written down in place of being run. `simulator/replay.cpp` reads it.
//!
//! The file is a sequence of whole numbers in LEB128, since a large run has half a billion tasks. Each
//! entry starts with its [`Entry`]:
//!
//! ```text
//! Name    length, and a number for each byte. Names are numbered as they come.
//! Stage   name
//! Wait    how many of the steps so far may stay unfinished. It closes the current one.
//! others  name, priority, peer or steps, flops, bytes, and a count of the earlier tasks that follow.
//! ```
//!
//! An earlier task is given by how many tasks it lies back.
#![cfg_attr(not(feature = "internal-measuring"), allow(dead_code))]

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use dlaf_comm::{Direction, Message, Transport};
use parking_lot::Mutex;

use super::{Activity, Mode, Priority, Ticket, Urgency};

/// What a task takes, as its places in the tiles' queues.
pub(crate) trait Tickets {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket));
}

impl Tickets for () {
    fn each_ticket(&self, _: &mut dyn FnMut(&Ticket)) {}
}

impl<A: Tickets> Tickets for Vec<A> {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        self.iter().for_each(|tickets| tickets.each_ticket(visit));
    }
}

impl<A: Tickets, B: Tickets> Tickets for (A, B) {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        self.0.each_ticket(visit);
        self.1.each_ticket(visit);
    }
}

impl<A: Tickets, B: Tickets, C: Tickets> Tickets for (A, B, C) {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        self.0.each_ticket(visit);
        self.1.each_ticket(visit);
        self.2.each_ticket(visit);
    }
}

#[derive(Clone, Copy)]
enum Entry {
    Name,
    Stage,
    Wait,
    Kernel,
    Launch,
    Send,
    Receive,
}

/// A dry run of one rank. It is the transport of that rank's grid too.
pub(crate) struct Recording {
    /// The rank, and the number of ranks.
    place: (usize, usize),
    /// The share of the eigenpairs that each merge of divide and conquer is taken to deflate.
    pub deflation: f64,
    graph: Mutex<Graph>,
}

struct Graph {
    file: BufWriter<File>,
    /// The last failure to write.
    written: io::Result<()>,
    /// Otherwise tasks are dropped, as those that set up a timed call are.
    is_on: bool,
    /// Whether the body waits for a round of a collective, before it does anything else.
    is_in_a_round: bool,
    names: Vec<&'static str>,
    tasks: usize,
    /// By the queues' numbers.
    tiles: Vec<Uses>,
}

/// The last task to write a tile, and those that have read it since.
#[derive(Default)]
struct Uses {
    writer: Option<usize>,
    readers: Vec<usize>,
}

impl Graph {
    fn put(&mut self, numbers: &[usize]) {
        for &number in numbers {
            if let Err(error) = leb128::write::unsigned(&mut self.file, number as u64) {
                self.written = Err(error);
            }
        }
    }

    fn name(&mut self, name: &'static str) -> usize {
        let known = self.names.iter().position(|&known| known == name);
        known.unwrap_or_else(|| {
            self.put(&[Entry::Name as usize, name.len()]);
            self.put(&name.bytes().map(usize::from).collect::<Vec<_>>());
            self.names.push(name);
            self.names.len() - 1
        })
    }

    /// Gives the next task its places, and returns how far back those lie that it waits for.
    fn enqueue(&mut self, tickets: &dyn Tickets) -> Vec<usize> {
        let (task, mut earlier) = (self.tasks, Vec::new());
        tickets.each_ticket(&mut |ticket| {
            let tile = ticket.number_of_queue(|| {
                self.tiles.push(Uses::default());
                self.tiles.len() - 1
            });
            let Uses { writer, readers } = &mut self.tiles[tile];
            earlier.extend(*writer);
            match ticket.mode() {
                Mode::Read => readers.push(task),
                Mode::Write => {
                    earlier.append(readers);
                    *writer = Some(task);
                }
            }
        });
        self.tasks += 1;
        earlier.sort_unstable();
        earlier.dedup();
        earlier.iter_mut().for_each(|earlier| *earlier = task - *earlier);
        earlier
    }
}

impl Recording {
    pub fn new(place: (usize, usize), deflation: f64, file: File) -> Arc<Self> {
        let (names, tiles) = Default::default();
        let graph = Graph {
            file: BufWriter::with_capacity(1 << 20, file),
            written: Ok(()),
            is_on: false,
            is_in_a_round: false,
            names,
            tasks: 0,
            tiles,
        };
        Arc::new(Self { place, deflation, graph: Mutex::new(graph) })
    }

    /// Writes down the calls that `calls` makes, each of which has ended when it returns.
    pub fn of<R>(&self, calls: impl FnOnce() -> R) -> io::Result<R> {
        self.graph.lock().is_on = true;
        let result = calls();
        let graph = &mut *self.graph.lock();
        graph.is_on = false;
        std::mem::replace(&mut graph.written, Ok(())).and(graph.file.flush()).map(|()| result)
    }

    fn write(&self, entry: impl FnOnce(&mut Graph)) {
        let graph = &mut *self.graph.lock();
        if graph.is_on {
            if std::mem::take(&mut graph.is_in_a_round) {
                graph.put(&[Entry::Wait as usize, 0]);
            }
            entry(graph);
        }
    }

    pub fn task(&self, priority: Priority, activity: Activity, tickets: &dyn Tickets) {
        let (entry, name, number, flops, bytes) = match activity {
            Activity::Kernel { kind, flops, bytes } => {
                (Entry::Kernel, kind.name(), 0, flops, bytes)
            }
            Activity::Launch { name, flops, bytes, steps } => {
                (Entry::Launch, name, steps, flops, bytes)
            }
            Activity::Message { sent, peer, bytes } => {
                (if sent { Entry::Send } else { Entry::Receive }, "message", peer, 0.0, bytes)
            }
        };
        let priority = match priority {
            Priority::Control => 0,
            Priority::Kernel { urgency: Urgency::Critical, .. } => 1,
            Priority::Kernel { urgency: Urgency::Bulk, .. } => 2,
        };
        self.write(|graph| {
            let (name, earlier) = (graph.name(name), graph.enqueue(tickets));
            let (entry, flops) = (entry as usize, flops as usize);
            graph.put(&[entry, name, priority, number, flops, bytes, earlier.len()]);
            graph.put(&earlier);
        });
    }

    /// A message of the body's own, which takes no tile.
    pub fn message(&self, direction: Direction, peer: usize, bytes: usize) {
        let sent = direction == Direction::Send;
        self.task(Priority::Control, Activity::Message { sent, peer, bytes }, &());
    }

    /// The body closes a step, and goes on when no more than so many are `unfinished`.
    pub fn wait(&self, unfinished: usize) {
        self.write(|graph| graph.put(&[Entry::Wait as usize, unfinished]));
    }

    pub fn stage(&self, name: &'static str) {
        self.write(|graph| {
            let name = graph.name(name);
            graph.put(&[Entry::Stage as usize, name]);
        });
    }
}

/// Only a pipeline's own collectives come here. They hear zeros, which leave this rank's own words standing.
impl Transport for Recording {
    fn place(&self) -> (usize, usize) {
        self.place
    }

    /// Messages are written down in their order, which is how they are matched.
    fn next_number(&self, _: Direction, _: usize) -> u64 {
        0
    }

    fn carry(self: Arc<Self>, message: Message) {
        let envelope = message.envelope();
        // A round has its sends first, and ends with its last receive.
        let is_receive = envelope.direction == Direction::Receive;
        self.graph.lock().is_in_a_round &= !is_receive;
        self.message(envelope.direction, envelope.peer, envelope.len);
        self.write(|graph| graph.is_in_a_round = is_receive);
        message.complete(envelope.len);
    }
}
