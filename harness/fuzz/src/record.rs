//! What a campaign has found so far, as it is kept in its folder.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavecheck_session::Error;

use crate::error::Refusal;
use crate::trial::FILE;
use crate::{generate, opcodes};

pub(crate) const RECORD: &str = "campaign.json";
const FORMAT: u32 = 1;

/// How many of its seeds a tally lists.
const LISTED_SEEDS: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub(crate) generator: u32,
    /// Each build, and then the checks. Only results with the same setup add up.
    pub setup: Vec<String>,
    pub seeds: Seeds,
    /// Verdicts, of which each seed has one for each build.
    pub passed: u64,
    pub failed: u64,
    pub unsupported: u64,
    /// By the name of their folders.
    pub groups: BTreeMap<String, Group>,
    /// Why verdicts were unsupported.
    pub refusals: BTreeMap<String, Tally>,
    /// By processor, the opcodes in the kernels that ran, each alone and with each of its modifiers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) opcodes: BTreeMap<String, BTreeSet<String>>,
    /// The same for relatives, which steer nothing. So it does not matter when they run.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) opcodes_of_relatives: BTreeMap<String, BTreeSet<String>>,
    /// The seeds whose kernels added to `opcodes`, each with whether its relatives have run.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) novel: BTreeMap<u64, bool>,
}

/// The groups that have one culprit, by the names of their folders. The first is the largest.
pub struct Bug<'a> {
    pub groups: Vec<(&'a str, &'a Group)>,
    pub tally: Tally,
}

/// The failures that have one cause.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    pub kind: String,
    pub cause: String,
    /// What its reproducer shows.
    pub message: String,
    /// The pass, or the step in it, that its reproducer points to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub culprit: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// How many seeds met it on each build.
    pub builds: BTreeMap<String, u64>,
    /// The lowest of them.
    pub seeds: Vec<u64>,
}

impl Tally {
    pub(crate) fn one(build: String, seed: u64) -> Tally {
        Tally { builds: [(build, 1)].into(), seeds: vec![seed] }
    }

    pub fn verdicts(&self) -> u64 {
        self.builds.values().fold(0, |sum, count| sum.saturating_add(*count))
    }

    pub(crate) fn add(&mut self, other: Tally) {
        for (build, count) in other.builds {
            increase(self.builds.entry(build).or_default(), count);
        }
        self.seeds.extend(other.seeds);
        self.seeds.sort_unstable();
        self.seeds.dedup();
        self.seeds.truncate(LISTED_SEEDS);
    }
}

fn increase(count: &mut u64, by: u64) {
    *count = count.saturating_add(by);
}

/// A set of seeds, as ranges that are in order and do not touch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seeds(Vec<Range<u64>>);

impl Seeds {
    pub fn count(&self) -> u64 {
        self.0.iter().fold(0, |sum, range| sum.saturating_add(range.end.saturating_sub(range.start)))
    }

    pub(crate) fn insert(&mut self, range: Range<u64>) {
        self.0.push(range);
        self.0.sort_by_key(|range| range.start);
        self.0.dedup_by(|next, joined| {
            let touches = next.start <= joined.end;
            joined.end = if touches { joined.end.max(next.end) } else { joined.end };
            touches
        });
    }

    /// The seeds of a range that are not in the set.
    pub(crate) fn missing(&self, range: Range<u64>) -> Seeds {
        let ends = self.0.iter().map(|known| known.start).chain([u64::MAX]);
        let starts = [0].into_iter().chain(self.0.iter().map(|known| known.end));
        let gaps = starts.zip(ends).map(|(start, end)| start.max(range.start)..end.min(range.end));
        Seeds(gaps.filter(|gap| !gap.is_empty()).collect())
    }

    /// Pieces that cross no multiple of `size`, so that how a campaign is split does not change them.
    pub(crate) fn batches(self, size: u64) -> impl Iterator<Item = Range<u64>> {
        self.0.into_iter().flat_map(move |range| {
            let from = move |start: u64| Some(start..(start / size * size).saturating_add(size).min(range.end));
            std::iter::successors(from(range.start), move |last| from(last.end)).take_while(|batch| !batch.is_empty())
        })
    }
}

impl fmt::Display for Seeds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|range| format!("{range:?}")).collect::<Vec<_>>().join(", "))
    }
}

/// A campaign's folder, which no other process may use meanwhile.
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
    pub record: Record,
}

impl Folder {
    /// Opens a campaign with this setup, or starts one in a folder that is empty or missing.
    /// Unless a generator is named, a campaign keeps its own and a new one has the newest.
    pub fn open(path: &Path, generator: Option<u32>, setup: &[String]) -> Result<Folder, Error> {
        let lock = fs::create_dir_all(path).and_then(|()| File::open(path)).map_err(cannot("create", path))?;
        lock.try_lock().map_err(|_| refuse(path, Refusal::Busy))?;
        let is_new = fs::read_dir(path).map_err(cannot("read", path))?.next().is_none();
        let found = (!is_new).then(|| Record::read(path)).transpose()?;
        let generator = generator.or(found.as_ref().map(|it| it.generator)).unwrap_or(u32::MAX).min(generate::NEWEST);
        let fresh = Record { format: FORMAT, generator, setup: setup.into(), ..Record::default() };
        let record = found.unwrap_or_else(|| fresh.clone());
        record.check_adds_to(&fresh, path)?;
        let folder = Folder { path: path.into(), _lock: lock, record };
        folder.save().map(|()| folder)
    }

    pub fn save(&self) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(&self.record).expect("a record has only strings for keys");
        write_whole(&self.path.join(RECORD), &(text + "\n"))
    }

    /// Counts failures in their group. A new group gets a reproducer, which then never changes.
    pub fn add(
        &mut self,
        name: &str,
        group: Group,
        reproducer: impl FnOnce(&mut Group) -> Result<String, Error>,
    ) -> Result<(), Error> {
        if let Some(known) = self.record.groups.get_mut(name) {
            known.tally.add(group.tally);
            return Ok(());
        }
        let (mut group, folder) = (group, self.path.join(name));
        let text = reproducer(&mut group)?;
        fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        if !folder.join(FILE).exists() {
            write_whole(&folder.join(FILE), &text)?;
        }
        self.record.groups.insert(name.into(), group);
        Ok(())
    }
}

impl Record {
    /// The generator of the campaign in a folder, if there is one.
    pub fn generator_in(folder: &Path) -> Option<u32> {
        Record::read(folder).ok().map(|record| record.generator)
    }

    /// For each processor, how many opcodes were in the kernels that ran, and how many it has.
    pub fn opcode_counts(&self) -> impl Iterator<Item = (&str, usize, usize)> {
        self.opcodes.iter().map(|(processor, seen)| {
            let (all, more) = (opcodes::all(processor), self.opcodes_of_relatives.get(processor));
            let is_seen = |opcode: &&&str| seen.contains(**opcode) || more.is_some_and(|more| more.contains(**opcode));
            (processor.as_str(), all.iter().filter(is_seen).count(), all.len())
        })
    }

    /// How many relatives of its seeds have run.
    pub fn relatives(&self) -> usize {
        self.novel.iter().filter(|(_, is_done)| **is_done).flat_map(|(seed, _)| generate::relatives(*seed)).count()
    }

    /// Wrong results come before crashes, and then the largest first.
    pub fn bugs(&self) -> Vec<Bug<'_>> {
        let rank = |group: &Group, tally: &Tally| (group.kind == "compiler-crash", Reverse(tally.verdicts()));
        let mut groups = Vec::from_iter(&self.groups);
        groups.sort_by_key(|(_, group)| rank(group, &group.tally));
        let mut bugs: Vec<Bug> = Vec::new();
        for (name, group) in groups {
            let is_same = |bug: &Bug| group.culprit.is_some() && bug.groups[0].1.culprit == group.culprit;
            let at = bugs.iter().position(is_same).unwrap_or(bugs.len());
            bugs.extend((at == bugs.len()).then(|| Bug { groups: Vec::new(), tally: Tally::default() }));
            bugs[at].groups.push((name, group));
            bugs[at].tally.add(group.tally.clone());
        }
        bugs.sort_by_key(|bug| rank(bug.groups[0].1, &bug.tally));
        bugs
    }

    fn read(folder: &Path) -> Result<Record, Error> {
        let path = folder.join(RECORD);
        if folder.is_dir() && !path.exists() {
            return Err(refuse(folder, Refusal::NoRecord));
        }
        let text = fs::read_to_string(&path).map_err(cannot("read", &path))?;
        let record: Record = serde_json::from_str(&text).map_err(|error| refuse(&path, Refusal::Damaged(error)))?;
        if record.format != FORMAT {
            return Err(refuse(&path, Refusal::Format { found: record.format, known: FORMAT }));
        }
        match record
            .groups
            .keys()
            .find(|name| name.is_empty() || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '-'))
        {
            Some(name) => Err(refuse(&path, Refusal::GroupName(name.clone()))),
            None => Ok(record),
        }
    }

    fn check_adds_to(&self, other: &Record, path: &Path) -> Result<(), Error> {
        if self.generator != other.generator {
            let why = Refusal::Generator { found: self.generator, wanted: other.generator };
            return Err(refuse(path, why));
        }
        if self.setup != other.setup {
            return Err(refuse(path, Refusal::Setup { found: self.setup.clone(), wanted: other.setup.clone() }));
        }
        Ok(())
    }
}

/// Adds campaigns over disjoint seeds to the one in `out`, which is started if there is none.
pub fn merge(inputs: &[PathBuf], out: &Path) -> Result<Record, Error> {
    let mut parts: Vec<(Record, &Path)> =
        inputs.iter().map(|path| Ok((Record::read(path)?, path.as_path()))).collect::<Result<_, Error>>()?;
    parts.sort_by_key(|(record, _)| record.seeds.0.first().map(|range| range.start));
    let first = parts.first().map(|(record, _)| record);
    let mut folder = Folder::open(out, first.map(|it| it.generator), first.map_or(&[], |it| &it.setup))?;
    for (part, path) in &parts {
        part.check_adds_to(&folder.record, path)?;
        for range in part.seeds.0.iter().filter(|range| !range.is_empty()) {
            if folder.record.seeds.missing(range.clone()).count() < range.end - range.start {
                return Err(refuse(path, Refusal::Overlap(range.clone())));
            }
            folder.record.seeds.insert(range.clone());
        }
    }
    for (part, path) in parts {
        let whole = &mut folder.record;
        increase(&mut whole.passed, part.passed);
        increase(&mut whole.failed, part.failed);
        increase(&mut whole.unsupported, part.unsupported);
        part.refusals.into_iter().for_each(|(why, tally)| whole.refusals.entry(why).or_default().add(tally));
        part.opcodes.into_iter().for_each(|(processor, seen)| whole.opcodes.entry(processor).or_default().extend(seen));
        for (processor, seen) in part.opcodes_of_relatives {
            whole.opcodes_of_relatives.entry(processor).or_default().extend(seen);
        }
        whole.novel.extend(part.novel);
        for (name, group) in part.groups {
            let reproducer = path.join(&name).join(FILE);
            folder.add(&name, group, |_| fs::read_to_string(&reproducer).map_err(cannot("read", &reproducer)))?;
        }
    }
    folder.save().map(|()| folder.record)
}

/// Writes a file so that it is never seen in part.
fn write_whole(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        let mut file = tempfile::Builder::new().make_in(path.with_file_name("."), |path| File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(cannot("write", path))
}

fn refuse(path: &Path, why: Refusal) -> Error {
    Error::from(why).within(path.display())
}

fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| refuse(path, Refusal::File { action, cause })
}

#[cfg(test)]
mod tests {
    use super::Seeds;

    #[test]
    fn the_missing_seeds_come_in_aligned_batches() {
        let mut done = Seeds::default();
        [10..20, 40..41, 20..25].into_iter().for_each(|range| done.insert(range));
        assert_eq!((done.to_string().as_str(), done.count()), ("10..25, 40..41", 16));
        assert_eq!(Vec::from_iter(done.missing(5..70).batches(32)), [5..10, 25..32, 32..40, 41..64, 64..70]);
        assert_eq!(done.missing(u64::MAX - 40..u64::MAX).batches(32).count(), 2);
    }
}
