//! `contacts another machine`: where the usual network clients connect.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::options::{Options, Valued, valued};
use super::word::{ANY, Count, Word, is_hole};
use super::{Command, Line};
use crate::content::Finding;
use crate::truth::Truth;
use crate::wording::lists;

const UNSURE: &str = "an expansion, an option or a setting in it decides where it connects; write the URL out";

/// Which operands of a client name a machine.
#[derive(Clone, Copy, PartialEq)]
enum Targets {
    All,
    First,
    /// The first that is no method. One that starts with `:` is a port of this machine.
    AfterMethod,
}

/// A client, with the options that do not change where it connects. Any other leaves that in doubt.
struct Client {
    names: &'static str,
    targets: Targets,
    valued: Valued,
    letters: &'static str,
    long: &'static str,
}

const CLIENTS: [Client; 5] = [
    Client {
        names: "curl",
        targets: Targets::All,
        valued: valued(
            "AbcCdDeEFHmorTuwXyYz",
            "user-agent cookie cookie-jar continue-at data data-ascii data-binary data-raw data-urlencode json \
             dump-header referer cert key cacert form form-string header max-time connect-timeout output output-dir \
             range upload-file user oauth2-bearer write-out request retry retry-delay retry-max-time max-redirs \
             limit-rate noproxy unix-socket url url-query",
        ),
        letters: "046#fgGiIJkLNOqRsSvVh",
        long: "fail fail-with-body get globoff include head insecure location no-buffer remote-name silent show-error \
               verbose compressed http1.0 http1.1 http2 http2-prior-knowledge ipv4 ipv6 retry-connrefused \
               retry-all-errors no-progress-meter progress-bar create-dirs path-as-is basic digest raw version help",
    },
    Client {
        names: "wget",
        targets: Targets::All,
        valued: valued(
            "OoPtTUw",
            "output-document output-file directory-prefix tries timeout user-agent wait waitretry header method \
             post-data post-file body-data body-file user password",
        ),
        letters: "46cnNqSvVh",
        long: "quiet verbose no-verbose spider server-response continue no-check-certificate retry-connrefused \
               content-on-error no-proxy version help",
    },
    Client {
        names: "nc ncat netcat telnet",
        targets: Targets::First,
        valued: valued("iqw", "wait"),
        letters: "46Nnuvzh",
        long: "verbose udp send-only recv-only version help",
    },
    Client {
        names: "http https xh xhs",
        targets: Targets::AfterMethod,
        valued: valued("aAop", "auth auth-type output print pretty timeout verify raw"),
        letters: "bdfFhjqSv",
        long: "body headers form json follow quiet stream verbose download check-status ignore-stdin version help",
    },
    Client {
        names: "aria2c",
        targets: Targets::All,
        valued: valued("dosx", "dir out"),
        letters: "cq",
        long: "version help",
    },
];

/// Their settings, or the command that they carry, can lead on from this machine.
const RELAYS: &str = "ssh scp sftp ftp socat rsync";

impl Line {
    /// `text` is the line itself, which may name a proxy in a variable or in a file that it writes.
    pub(crate) fn contacts_another_machine(&self, text: &str) -> Finding {
        let text = text.to_lowercase().replace(['"', '\'', '\\'], "").replace("no_proxy", "");
        let settings = ["_proxy", "curl_home", "curlrc", "wgetrc", "xdg_config_home", "hostaliases"];
        let is_diverted = settings.iter().any(|name| text.contains(name))
            || text.split(|c: char| c.is_whitespace() || ";&|(".contains(c)).any(|word| word.starts_with("home="));
        let sockets = self.outputs.iter().filter_map(|output| {
            let path = output.path.text();
            let address = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"))?;
            Some(is_elsewhere(&output.path.with_text(address)))
        });
        let clients = self.commands.iter().map(|command| command.contacts(is_diverted));
        self.unless_more(Finding::of(Truth::any(clients.chain(sockets)), UNSURE))
    }
}

impl Command {
    fn contacts(&self, is_diverted: bool) -> Truth {
        let name = self.program().unwrap_or_default();
        let has_host = |word: &Word| word.text().split('/').next().is_some_and(|start| start.contains(':'));
        if name == "rsync" && !self.arguments().iter().any(has_host) {
            let may_have_host = self.arguments().iter().any(|word| word.text().starts_with(ANY));
            return if may_have_host { Truth::Unknown } else { Truth::False };
        }
        if RELAYS.split(' ').any(|relay| relay == name) {
            let names_this_machine = |word: &Word| word.text().split(['@', ':', '/']).any(is_own_host);
            let is_unsure = |word: &Word| word.literal().is_none() || names_this_machine(word);
            return match self.arguments() {
                [only] if only.text() == "-V" => Truth::False,
                words if words.iter().any(is_unsure) => Truth::Unknown,
                _ => Truth::True,
            };
        }
        let Some(client) = CLIENTS.iter().find(|client| lists(client.names, name)) else { return Truth::False };
        let options = Options::anywhere(self.arguments(), client.valued);
        let are_known = options.given.iter().all(|option| match option.is_long {
            true => lists(client.long, option.name) || lists(client.valued.long, option.name),
            false => client.letters.contains(option.name) || client.valued.short.contains(option.name),
        });
        let is_method = |word: &Word| lists("get head post put patch delete options", &word.text().to_lowercase());
        let mut targets: Vec<_> = options.operands.iter().copied().cloned().chain(options.values("url")).collect();
        if client.targets == Targets::AfterMethod && targets.len() > 1 && is_method(&targets[0]) {
            targets.remove(0);
        }
        if client.targets != Targets::All {
            targets.truncate(1);
        }
        let truths = targets.iter().map(|target| match target.text() {
            text if client.targets == Targets::AfterMethod && text.starts_with(':') && text != "::1" => {
                is_elsewhere(&target.with_text(&format!("localhost{}", text.replacen(":/", "/", 1))))
            }
            // It may be the value of an option that is not listed.
            text if !are_known && !text.contains("://") => Truth::Unknown,
            _ => is_elsewhere(target),
        });
        let may_add_words = self.arguments().iter().any(|word| word.count == Count::Split);
        Truth::any(truths.chain((is_diverted || !are_known || may_add_words).then_some(Truth::Unknown)))
    }
}

/// Whether a URL, or a host with or without its port, is of another machine.
fn is_elsewhere(target: &Word) -> Truth {
    let text = target.text();
    let is_scheme = |scheme: &str| scheme.chars().all(|c| c.is_ascii_alphanumeric());
    let rest = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).map_or(text, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    // Without quotes, the brackets of an address read as a glob.
    if authority.is_empty() || authority.contains(|c| is_hole(c) || "\\{} ".contains(c)) {
        return Truth::Unknown;
    }
    let place = authority.rsplit('@').next().unwrap_or_default();
    let is_port = |port: &str| port.bytes().all(|digit| digit.is_ascii_digit());
    let host = place.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(place, |(host, _)| host);
    match is_own_host(place) || is_own_host(host) {
        true if authority.matches('@').count() > 1 => Truth::Unknown,
        is_own => (!is_own).into(),
    }
}

fn is_own_host(host: &str) -> bool {
    let bare = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback() || address.is_unspecified())
        || bare.parse::<Ipv6Addr>().is_ok_and(|address| address.to_canonical().is_loopback())
}
