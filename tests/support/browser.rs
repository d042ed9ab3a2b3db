//! Opens a page in headless Chromium, through its DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// Chromium expects the pipes as descriptors 3 and 4. The time limit turns a hang into a failure.
const LAUNCH: &str = r#"exec timeout 300 "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >&2"#;
const FLAGS: [&str; 9] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

/// A browser with one tab.
pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    tab: Option<Value>,
    /// The DevTools events since the page was opened.
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// Starts `chromium`, or the program that `CHROMIUM` names.
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).args(FLAGS).args(is_root.then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, replies, tab: None, events: Vec::new(), _profile: profile };
        let mut target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        target["flatten"] = true.into();
        browser.tab = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Opens `file`, and waits until it has loaded.
    pub fn open(&mut self, file: &Path) {
        self.events.clear();
        let url = format!("file://{}", file.display());
        let loader = self.call("Page.navigate", json!({"url": url}))["loaderId"].take();
        self.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        let is_idle = |event: &Value| event["name"] == "networkIdle" && event["loaderId"] == loader;
        while !self.events("Page.lifecycleEvent").any(is_idle) {
            let event = self.receive();
            self.events.push(event);
        }
    }

    /// The value of a JavaScript `expression` in the page.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    /// The URLs that the page has requested, apart from the page itself and `data:` URLs.
    pub fn requests(&self) -> Vec<&str> {
        let urls = self.events("Network.requestWillBeSent").map(|event| &event["request"]["url"]);
        urls.skip(1).filter_map(Value::as_str).filter(|url| !url.starts_with("data:")).collect()
    }

    /// The page's console messages and exceptions.
    pub fn console(&self) -> Vec<&Value> {
        let kinds = ["Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"];
        kinds.into_iter().flat_map(|kind| self.events(kind)).collect()
    }

    fn events(&self, method: &'static str) -> impl Iterator<Item = &Value> {
        self.events
            .iter()
            .filter(move |event| event["method"] == method)
            .map(|event| &event["params"])
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(tab) = &self.tab {
            request["sessionId"] = tab.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{request}\0").as_bytes()).expect("Chromium should be installed");
        loop {
            let mut message = self.receive();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium is missing, or has ended");
        serde_json::from_slice(&bytes).unwrap()
    }
}

impl Drop for Browser {
    /// `wait` closes Chromium's input pipe, which makes Chromium exit.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
