//! The memory that this process may still take: the least that the machine and its control groups
//! leave. A batch job or a container is killed at its group's limit, whatever the machine has.

use std::fs;
use std::path::Path;

use procfs_core::process::MountInfos;
use procfs_core::{FromRead, Meminfo, ProcessCGroups};

use crate::failure::{Failure, Result};
use crate::ranks::placement;

/// Gives the MiB that the processes of a run may take on one node, in place of the system's figure.
const VARIABLE: &str = "SOLVER_MEMORY_MIB";

/// The names in a control group's folder.
struct Controller {
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` that count the page cache, which the system reclaims at need.
    cache: [&'static str; 2],
}

const VERSION_1: Controller = Controller {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

const VERSION_2: Controller = Controller {
    limit: "memory.max",
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// This rank's share of its node's free memory in bytes, if the system tells.
pub fn free() -> Result<Option<u64>> {
    let on_node = match std::env::var(VARIABLE) {
        Ok(text) => {
            let refusal =
                |_| Failure::usage(format!("{VARIABLE} is `{text}`"), "give a whole number of MiB");
            Some(text.parse::<u64>().map_err(refusal)?.saturating_mul(1 << 20))
        }
        Err(_) => on_machine().into_iter().chain(in_groups(Path::new("/proc/self"))).min(),
    };
    Ok(on_node.map(|bytes| bytes / placement().on_node as u64))
}

fn on_machine() -> Option<u64> {
    let info = Meminfo::from_file("/proc/meminfo").ok()?;
    Some(info.mem_available? + info.swap_free)
}

/// The least that is free in the groups of a `process` and in their ancestors.
fn in_groups(process: &Path) -> Option<u64> {
    let ProcessCGroups(groups) = ProcessCGroups::from_file(process.join("cgroup")).ok()?;
    let mounts = MountInfos::from_file(process.join("mountinfo")).ok()?;
    let in_mount = mounts.iter().filter_map(|mount| {
        let (controller, group) = match mount.fs_type.as_str() {
            "cgroup2" => (VERSION_2, groups.iter().find(|group| group.hierarchy == 0)?),
            "cgroup" if mount.super_options.contains_key("memory") => {
                let has_memory = |names: &[String]| names.iter().any(|name| name == "memory");
                (VERSION_1, groups.iter().find(|group| has_memory(&group.controllers))?)
            }
            _ => return None,
        };
        // A container's mount shows only the groups from its own down.
        let below = Path::new(&group.pathname).strip_prefix(&mount.root).ok()?;
        below.ancestors().filter_map(|path| controller.free_in(&mount.mount_point.join(path))).min()
    });
    in_mount.min()
}

impl Controller {
    /// `None` if the group has no limit.
    fn free_in(&self, group: &Path) -> Option<u64> {
        let read = |name| fs::read_to_string(group.join(name)).ok();
        let number = |text: &str| text.trim().parse::<u64>().ok();
        let (limit, usage) = (number(&read(self.limit)?)?, number(&read(self.usage)?)?);
        let statistics = read("memory.stat")?;
        let lines = statistics.lines().filter_map(|line| line.split_once(' '));
        let cache = lines.filter(|(key, _)| self.cache.contains(key));
        let cache: u64 = cache.filter_map(|(_, bytes)| number(bytes)).sum();
        Some(limit.saturating_sub(usage.saturating_sub(cache)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is free with this line in the process's `cgroup`, a mount of this root and type, and
    /// `groups` of a folder, a limit and a usage. A fifth of each usage is page cache.
    fn free_with(
        Controller { limit, usage, cache: [active, inactive] }: Controller,
        [line, root, kind]: [&str; 3],
        groups: &[(&str, &str, u64)],
    ) -> Option<u64> {
        let folder = tempfile::tempdir().unwrap();
        let (process, mount) = (folder.path(), folder.path().join("mount"));
        fs::write(process.join("cgroup"), format!("2:cpu:/other\n{line}\n")).unwrap();
        let mounted = format!("30 25 0:26 {root} {} rw shared:4 - {kind}\n", mount.display());
        fs::write(process.join("mountinfo"), mounted).unwrap();
        for &(name, most, used) in groups {
            let (group, tenth) = (mount.join(name), used / 10);
            let statistics = format!("shmem {tenth}\n{active} {tenth}\n{inactive} {tenth}\n");
            fs::create_dir_all(&group).unwrap();
            fs::write(group.join(limit), format!("{most}\n")).unwrap();
            fs::write(group.join(usage), format!("{used}\n")).unwrap();
            fs::write(group.join("memory.stat"), statistics).unwrap();
        }
        in_groups(process)
    }

    #[test]
    fn the_tightest_ancestor_counts_without_its_page_cache() {
        let mount = ["0::/job/step/task", "/", "cgroup2 cgroup2 rw"];
        let groups = [("job", "1000", 500), ("job/step", "900", 100), ("job/step/task", "max", 50)];
        assert_eq!(free_with(VERSION_2, mount, &groups), Some(600));
        assert_eq!(free_with(VERSION_2, mount, &groups[1..]), Some(820));
        assert_eq!(free_with(VERSION_2, mount, &groups[2..]), None);
    }

    #[test]
    fn a_containers_group_of_version_1_is_the_root_of_its_mount() {
        let mount = ["4:memory:/docker/a/run", "/docker/a", "cgroup cgroup rw,memory"];
        let groups = [("", "1000", 500), ("run", "9223372036854771712", 100)];
        assert_eq!(free_with(VERSION_1, mount, &groups), Some(600));
    }

    #[test]
    fn this_machine_tells_its_free_memory() {
        assert!(on_machine().is_some_and(|bytes| bytes > 0));
    }
}
