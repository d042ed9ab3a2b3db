//! The lock that keeps a second run out of a folder. Its file names the run that holds it.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;
use std::time::SystemTime;

use crate::failure::{Failure, Result, Status, cannot_write};

const FILE_NAME: &str = ".solver.lock";

/// The system releases the lock whenever the process ends. Only a drop also clears the holder's name.
pub struct Lock(File);

impl Lock {
    /// Locks `folder`. Also returns a warning if the lock may not keep other runs out.
    pub fn take(folder: &Path) -> Result<(Self, Option<String>)> {
        let path = folder.join(FILE_NAME);
        let opened = File::options().read(true).append(true).create(true).open(&path);
        let mut file = opened.map_err(cannot_write(&path))?;
        let (locked, path) = (file.try_lock(), path.display());
        // The name only informs, so a failure to read or write it stops nothing.
        let mut holder = String::new();
        let _ = file.read_to_string(&mut holder);
        let holder = holder.lines().next();
        let host = format!("host {},", hostname::get().unwrap_or_default().display());
        let warning = match locked {
            Ok(()) => holder.filter(|holder| !holder.starts_with(&host)).map(|holder| {
                format!(
                    "{path} names a run that has not ended cleanly ({holder}); if that run is \
                     still going, this file system's locks do not reach other nodes: stop one of \
                     the two"
                )
            }),
            Err(TryLockError::WouldBlock) => {
                let holder = holder.map_or(String::new(), |holder| format!(" ({holder})"));
                return Err(Failure::with_help(
                    Status::Failed,
                    format!("{}: another run is writing to this folder{holder}", folder.display()),
                    format!(
                        "wait for it to end, or choose another folder with -o; if its node was \
                         lost, remove {path}"
                    ),
                ));
            }
            // Some cluster file systems have no locks.
            Err(TryLockError::Error(cause)) => Some(format!(
                "{path} cannot be locked ({cause}), so do not start a second run in this folder"
            )),
        };
        let line = format!("{host} {}\n", this_process());
        // Other nodes see the name only once it is synced.
        let _ = (file.set_len(0))
            .and_then(|()| file.write_all(line.as_bytes()))
            .and_then(|()| file.sync_data());
        Ok((Self(file), warning))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
    }
}

fn this_process() -> String {
    let job = std::env::var("SLURM_JOB_ID").map_or(String::new(), |id| format!(" Slurm job {id},"));
    let now = humantime::format_rfc3339_seconds(SystemTime::now());
    format!("process {},{job} since {now}", std::process::id())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_refusal_names_the_holder_and_leaves_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(FILE_NAME);
        let (lock, warning) = Lock::take(folder.path()).unwrap();
        let holder = fs::read_to_string(&file).unwrap();
        assert!(warning.is_none() && holder.contains(&format!("process {},", std::process::id())));
        let refusal = Lock::take(folder.path()).err().unwrap().message;
        assert!(refusal.contains(holder.trim_end()), "{refusal}");
        assert!(refusal.ends_with(&format!("remove {}", file.display())), "{refusal}");
        assert_eq!(fs::read_to_string(&file).unwrap(), holder);

        // The remedy works although the old lock is never released.
        fs::remove_file(&file).unwrap();
        drop(Lock::take(folder.path()).unwrap());
        assert_eq!(fs::read_to_string(&file).unwrap(), "");
        drop(lock);
    }

    #[test]
    fn a_name_without_a_lock_is_warned_of_only_if_it_is_of_another_host() {
        for (host, is_warned) in [(hostname::get().unwrap(), false), ("far-away".into(), true)] {
            let folder = tempfile::tempdir().unwrap();
            let holder = format!("host {}, process 7, since 2020-01-01T00:00:00Z", host.display());
            fs::write(folder.path().join(FILE_NAME), &holder).unwrap();
            let (_lock, warning) = Lock::take(folder.path()).unwrap();
            assert_eq!(warning.is_some_and(|text| text.contains(&holder)), is_warned);
            assert!(!fs::read_to_string(folder.path().join(FILE_NAME)).unwrap().contains("2020"));
        }
    }
}
