//! The life of a collective call: vote, lease, body, close.
//!
//! Every algorithm goes through here, and so inherits the guarantees without code of its own. A
//! [`Request`] is what the caller's thread does before it returns, and a [`Call`] is what the body
//! uses to add tasks to the graph.

mod body;
mod close;
mod dry;
mod operand;
mod pending;
mod request;
mod shapes;
mod shared_work;
mod stages;
mod tree;
mod value;

pub(crate) use body::Call;
pub(crate) use close::{Report, common_verdict};
pub(crate) use operand::{Change, Reserved};
pub use pending::Pending;
pub(crate) use request::Request;
pub(crate) use tree::RankTree;
pub(crate) use value::{Tally, Value};
