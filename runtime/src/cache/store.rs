//! The cache's files. Each is a record and its checksum, and appears whole or not at all.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use super::{Cache, CacheUsage, Digest, Key, Record};
use crate::backend::lock;

const SUFFIX: &str = ".build";

/// The cache that was last measured, and how much may be written before it is measured again.
static ROOM: Mutex<Option<(Cache, u64)>> = Mutex::new(None);

pub(super) struct Entry {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

impl Entry {
    pub(super) fn remove(&self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

pub(super) fn usage(entries: &[Entry]) -> CacheUsage {
    CacheUsage { entries: entries.len(), size: entries.iter().map(|entry| entry.size).sum() }
}

impl Cache {
    /// The record under `key`, if it is sound.
    pub(crate) fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.folder.join(name(key) + SUFFIX);
        // Opening a pipe would never end.
        fs::symlink_metadata(&path).ok().filter(Metadata::is_file)?;
        let mut file = File::open(&path).ok()?;
        file.metadata().ok().filter(|it| is_private(it) && it.len() <= self.limit)?;
        let mut record = Vec::new();
        file.read_to_end(&mut record).ok()?;
        let sum = record.split_off(record.len().checked_sub(size_of::<Digest>())?);
        if sum != checksum(key, &record) {
            log::debug!("{} is damaged", path.display());
            return None;
        }
        // Without this it is merely dropped sooner.
        file.set_modified(SystemTime::now()).ok();
        Some(record)
    }

    pub(crate) fn put(&self, key: &Key, record: &Record) {
        if let Err(error) = self.write(key, &record.0) {
            log::debug!("cannot write to the cache in {}: {error}", self.folder.display());
        }
    }

    fn write(&self, key: &Key, record: &[u8]) -> io::Result<()> {
        let size = (record.len() + size_of::<Digest>()) as u64;
        if size > self.limit / 2 {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        // It is named like an entry, so that one which a killed process left is dropped in time.
        let mut file =
            tempfile::Builder::new().prefix(&name(key)).suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(record)?;
        file.write_all(&checksum(key, record))?;
        file.persist(self.folder.join(name(key) + SUFFIX))?;
        self.keep_in_bounds(size)
    }

    /// Measuring after every write would make a run of many builds quadratic.
    fn keep_in_bounds(&self, written: u64) -> io::Result<()> {
        let mut known = lock(&ROOM);
        if let Some((_, room)) = known.as_mut().filter(|it| it.0 == *self && it.1 >= written) {
            *room -= written;
            return Ok(());
        }
        let mut entries = self.entries()?;
        let (mut size, step) = (usage(&entries).size, self.limit / 16);
        if size > self.limit {
            entries.sort_by_key(|entry| entry.used);
            for entry in &entries {
                if size > self.limit - step && entry.remove().is_ok() {
                    size -= entry.size;
                }
            }
        }
        *known = Some((self.clone(), self.limit.saturating_sub(size).min(step)));
        Ok(())
    }

    pub(super) fn entries(&self) -> io::Result<Vec<Entry>> {
        let listing = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let entry = |file: fs::DirEntry| {
            file.file_name().to_str().filter(|name| is_entry(name))?;
            let metadata = file.metadata().ok().filter(Metadata::is_file)?;
            Some(Entry { path: file.path(), size: metadata.len(), used: metadata.modified().ok()? })
        };
        Ok(listing.flatten().filter_map(entry).collect())
    }
}

fn name(key: &Key) -> String {
    key.digest().map(|byte| format!("{byte:02x}")).concat()
}

fn is_entry(name: &str) -> bool {
    let digits = name.bytes().take_while(u8::is_ascii_hexdigit).count();
    digits >= 2 * size_of::<Digest>() && name.ends_with(SUFFIX)
}

/// It covers the key, so that an entry under another's name is damaged too.
fn checksum(key: &Key, record: &[u8]) -> Digest {
    key.clone().add(record).digest()
}

/// An entry is code that will run, so nobody else may have written it.
#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::thread;

    use super::*;

    fn only_file(cache: &Cache) -> PathBuf {
        let [entry] = &cache.entries().unwrap()[..] else { panic!("not one entry") };
        entry.path.clone()
    }

    #[test]
    fn a_damaged_or_shared_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::at(folder.path().join("new")), Key::new("a"));
        cache.put(&key, &Record(b"code".to_vec()));
        assert_eq!(cache.get(&key).unwrap(), b"code");
        let path = only_file(&cache);
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!([mode(cache.folder()), mode(&path)], [0o700, 0o600]);

        let sound = fs::read(&path).unwrap();
        for at in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[at] ^= 1;
            for damaged in [&sound[..at], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.get(&key), None);
            }
        }
        fs::write(&path, sound).unwrap();
        let other = Key::new("b");
        fs::copy(&path, cache.folder.join(name(&other) + SUFFIX)).unwrap();
        assert_eq!(cache.get(&other), None);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.get(&key), None);
    }

    #[test]
    fn the_entries_that_were_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path()).with_limit(10_000);
        fs::write(folder.path().join("notes.build"), [0; 20_000]).unwrap();
        let keys = Vec::from_iter((0..40).map(|number| Key::new(&number.to_string())));
        for key in &keys {
            cache.put(key, &Record(vec![0; 1000]));
            assert!(cache.get(key).is_some() && cache.get(&keys[0]).is_some());
            assert!(cache.usage().unwrap().size <= 10_000);
        }
        assert_eq!(cache.get(&keys[1]), None);
        assert!(cache.clear().unwrap().entries > 5);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "another's file stays");
    }

    #[test]
    fn readers_see_one_whole_entry_while_two_write() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (&Cache::at(folder.path()), &Key::new("a"));
        thread::scope(|scope| {
            for byte in [1, 2] {
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.put(key, &Record(vec![byte; 20_000]));
                        let read = cache.get(key).unwrap();
                        assert_eq!(read, vec![read[0]; 20_000]);
                    }
                });
            }
        });
        only_file(cache);
    }
}
