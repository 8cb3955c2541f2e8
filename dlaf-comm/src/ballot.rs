//! What a rank says about the call that it is making, and how the ballots are counted.

use std::fmt::{Display, Write};
use std::hash::{DefaultHasher, Hasher};

use crate::Error;

/// The size of a ballot that is shown to the other ranks.
const BYTES: usize = 512;
const DIGEST_START: usize = BYTES - size_of::<u64>();
const LEAVING: &str = "leave";

/// A description of a call that must be the same on every rank.
#[derive(Clone, Debug)]
pub struct Ballot {
    call: &'static str,
    /// What each value is, as (property, owner).
    names: Vec<(&'static str, &'static str)>,
    /// The call and the values, a line each.
    text: String,
    objects: bool,
}

/// A ballot in brief, or the largest of each word over all ballots: a digest of the text and its
/// complement, whether the rank objects, and the complement of its number if it is leaving. It has one
/// size, so that any two match, whatever the ranks believe they are doing.
pub(crate) type Summary = [u64; 4];

/// The result of a vote, which is the same on every rank.
pub(crate) enum Tally {
    Agreed {
        objection: bool,
    },
    /// The arguments differ. The ranks are still in step.
    Refused(Error),
    /// The calls differ, or a rank has left. Later votes would mean nothing.
    Broken(Error),
}

impl Ballot {
    /// A ballot for a call of this name.
    pub fn new(call: &'static str) -> Self {
        Self { call, names: Vec::new(), text: call.into(), objects: false }
    }

    /// Adds "the `property` of `owner`", or of the call if `owner` is empty.
    pub fn item(&mut self, property: &'static str, owner: &'static str, value: impl Display) {
        self.names.push((property, owner));
        write!(self.text, "\n{value}").expect("a string takes any text");
    }

    /// Says that this rank cannot take part. All ranks learn that one objects.
    pub fn object(&mut self) {
        self.objects = true;
    }

    pub(crate) fn leaving() -> Self {
        Self::new(LEAVING)
    }

    /// The call's name.
    pub fn call(&self) -> &'static str {
        self.call
    }

    pub(crate) fn objects(&self) -> bool {
        self.objects
    }

    fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        hasher.write(self.text.as_bytes());
        hasher.finish()
    }

    pub(crate) fn summary(&self, rank: usize) -> Summary {
        let (digest, leaver) =
            (self.digest(), if self.call == LEAVING { !(rank as u64) } else { 0 });
        [digest, !digest, self.objects.into(), leaver]
    }

    /// The result of a vote, unless the ballots differ and must be [compared](Self::compare).
    pub(crate) fn tally([largest, least, objection, leaver]: Summary) -> Option<Tally> {
        match leaver {
            0 => (largest == !least).then_some(Tally::Agreed { objection: objection != 0 }),
            _ => Some(Tally::Broken(Error::RankLeft { rank: !leaver as usize })),
        }
    }

    /// It ends with the digest, in case the text was too long and has been cut.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = self.text.as_bytes().to_vec();
        bytes.resize(DIGEST_START, 0);
        bytes.extend(self.digest().to_le_bytes());
        bytes
    }

    /// Finds how the encoded ballots of all ranks differ. This is one of them.
    pub(crate) fn compare(&self, ballots: &[u8]) -> Tally {
        let (ballots, first) = (|| ballots.chunks(BYTES), &ballots[..BYTES]);
        let item = |ballot: &[u8], index: usize| {
            let line = ballot[..DIGEST_START].split(|&byte| byte == b'\n' || byte == 0).nth(index);
            String::from_utf8_lossy(line.unwrap_or_default()).into_owned()
        };
        let difference = |index: usize, what: String| {
            let first = item(first, index);
            let mut others = ballots().map(|ballot| item(ballot, index)).enumerate();
            let (rank, other) = others.find(|(_, other)| *other != first)?;
            Some(Error::Disagreement { what, rank, first, other })
        };
        if let Some(error) = difference(0, "the call".into()) {
            return Tally::Broken(error);
        }
        let error = self.names.iter().zip(1..).find_map(|(&(property, owner), index)| {
            let of = if owner.is_empty() { "" } else { " of " };
            difference(index, format!("the {property}{of}{owner} in {}", self.call))
        });
        Tally::Refused(error.unwrap_or_else(|| Error::Disagreement {
            what: format!("the last arguments of {}", self.call),
            rank: ballots().position(|ballot| ballot != first).unwrap_or(0),
            first: "one value".into(),
            other: "another".into(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ballot(call: &'static str, size: usize) -> Ballot {
        let mut ballot = Ballot::new(call);
        ballot.item("triangle", "", "lower");
        ballot.item("size", "A", size);
        ballot
    }

    /// The tally in words, after checking that every rank reaches the same one.
    fn outcome(ballots: &[Ballot]) -> String {
        let all: Vec<u8> = ballots.iter().flat_map(Ballot::encode).collect();
        let summaries = || ballots.iter().enumerate().map(|(rank, ballot)| ballot.summary(rank));
        let largest = std::array::from_fn(|k| summaries().map(|words| words[k]).max().unwrap());
        let tally =
            |ballot: &Ballot| Ballot::tally(largest).unwrap_or_else(|| ballot.compare(&all));
        let describe = |ballot: &Ballot| match tally(ballot) {
            Tally::Agreed { objection } => format!("agreed, objection: {objection}"),
            Tally::Refused(error) => format!("refused: {error}"),
            Tally::Broken(error) => format!("broken: {error}"),
        };
        assert!(ballots.iter().all(|ballot| describe(ballot) == describe(&ballots[0])));
        describe(&ballots[0])
    }

    #[test]
    fn an_objection_reaches_every_rank_and_is_no_disagreement() {
        let mut ballots = [ballot("f", 4), ballot("f", 4)];
        assert_eq!(outcome(&ballots), "agreed, objection: false");
        ballots[1].object();
        assert_eq!(outcome(&ballots), "agreed, objection: true");
    }

    #[test]
    fn a_different_argument_is_named_with_its_rank_and_both_values() {
        assert_eq!(
            outcome(&[ballot("f", 4), ballot("f", 4), ballot("f", 40)]),
            "refused: ranks 0 and 2 disagree on the size of A in f: 4 against 40"
        );
    }

    #[test]
    fn a_difference_beyond_the_size_of_a_vote_still_counts() {
        let ballots = [1, 2].map(|last| {
            let mut ballot = ballot("f", 4);
            ballot.item("text", "", format_args!("{last:600}"));
            ballot
        });
        assert!(
            outcome(&ballots).starts_with("refused: ranks 0 and 1 disagree on the last arguments")
        );
    }

    #[test]
    fn a_different_call_or_a_leaver_breaks_the_lane() {
        assert_eq!(
            outcome(&[ballot("f", 4), ballot("f", 5), ballot("g", 4)]),
            "broken: ranks 0 and 2 disagree on the call: f against g"
        );
        let ballots = [ballot("f", 4), Ballot::leaving(), ballot("g", 4), Ballot::leaving()];
        assert_eq!(outcome(&ballots), "broken: rank 1 has left");
    }
}
