//! A record of what ran when, if one has been asked for.

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::json;

use super::TaskKind;

/// What took some time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Activity {
    /// On a worker.
    Kernel { kind: TaskKind, flops: f64, bytes: usize },
    /// From being queued on a GPU to being found complete.
    Launch { name: &'static str, flops: f64, bytes: usize, steps: usize },
    /// From being posted to being found complete.
    Message { sent: bool, peer: usize, bytes: usize },
}

struct Event {
    activity: Activity,
    call: &'static str,
    thread: usize,
    start: SystemTime,
    length: Duration,
}

#[derive(Default)]
pub(crate) struct Timeline(Mutex<Vec<Event>>);

/// An activity that is recorded when this is dropped.
pub(crate) struct Interval<'t> {
    pub timeline: &'t Timeline,
    pub activity: Activity,
    pub call: &'static str,
    pub start: SystemTime,
}

impl Drop for Interval<'_> {
    fn drop(&mut self) {
        let &mut Self { timeline, activity, call, start } = self;
        let length = start.elapsed().unwrap_or_default();
        let thread =
            std::thread::current().name().and_then(|name| name.strip_prefix("dlaf-")?.parse().ok());
        timeline.0.lock().push(Event {
            activity,
            call,
            thread: thread.unwrap_or(0),
            start,
            length,
        });
    }
}

impl Timeline {
    /// When the first event began.
    pub fn start(&self) -> Option<SystemTime> {
        self.0.lock().iter().map(|event| event.start).min()
    }

    /// Takes the events so far, as entries of a Chrome trace. Each starts with a comma.
    pub fn take(&self, rank: usize, origin: SystemTime) -> String {
        let name = json!({ "name": format!("rank {rank}") });
        let mut entries =
            vec![json!({ "ph": "M", "name": "process_name", "pid": rank, "args": name })];
        let mut text = String::new();
        let mut flush = |entries: &mut Vec<_>| {
            text.extend(entries.drain(..).map(|entry: serde_json::Value| format!(",\n{entry}")));
        };
        for (id, event) in std::mem::take(&mut *self.0.lock()).into_iter().enumerate() {
            let Event { activity, call, thread, start, length } = event;
            let [start, length] = [start.duration_since(origin).unwrap_or_default(), length]
                .map(|time| time.as_nanos() as f64 / 1e3);
            let cost = |flops, bytes| json!({ "call": call, "flops": flops, "bytes": bytes });
            let (category, name, args) = match activity {
                Activity::Kernel { kind, flops, bytes } => {
                    ("task", kind.name(), cost(flops, bytes))
                }
                Activity::Launch { name, flops, bytes, .. } => ("gpu", name, cost(flops, bytes)),
                Activity::Message { sent, peer, bytes } => {
                    let args = json!({ "call": call, "peer": peer, "bytes": bytes });
                    ("message", if sent { "send" } else { "receive" }, args)
                }
            };
            let entry = |phase: &str, time: f64, (key, value): (&str, serde_json::Value)| {
                json!({
                    "ph": phase, "cat": category, "name": name, "pid": rank, "tid": thread,
                    "ts": time, key: value, "args": args,
                })
            };
            match activity {
                Activity::Kernel { .. } => entries.push(entry("X", start, ("dur", length.into()))),
                // These overlap, so each is a pair of asynchronous events.
                _ => entries.extend(
                    [("b", start), ("e", start + length)]
                        .map(|(phase, time)| entry(phase, time, ("id2", json!({ "local": id })))),
                ),
            }
            flush(&mut entries);
        }
        flush(&mut entries);
        text
    }
}
