//! Commands that do what another does, in words that the table of options cannot relate.

use super::Command;
use super::flags::Reading;
use super::word::{ANY, GLOB, ROOT, START, Word};
use crate::truth::Truth;

/// The starts of commands that stand for each other.
const PROGRAMS: &str = "apt|apt-get, dnf|yum, docker compose|docker-compose, podman compose|podman-compose, \
    fly|flyctl, vercel|vc, cdk|aws-cdk, firebase|firebase-tools, netlify|netlify-cli|ntl, serverless|sls, \
    sequelize|sequelize-cli, redis-cli|valkey-cli, mongosh|mongo, mysqladmin|mariadb-admin, \
    manage.py|django-admin|django";

/// Scripts that are programs of their own, whether or not an interpreter is named before them.
const SCRIPTS: [(&str, &str); 4] = [("python", "manage.py"), ("php", "artisan"), ("ruby", "rails"), ("ruby", "rake")];

/// Git's ways to name every file.
const EVERYTHING: [&str; 9] = [".", "./", "*", "./*", "**", ":/", ":/.", ":/*", ":(top)"];

/// The methods of MongoDB's shell that destroy data. An address that is an expansion is never one of them.
const METHODS_OF_MONGO: [&str; 6] = ["dropDatabase", "drop", "deleteMany", "updateMany", "remove", "dropAllUsers"];

/// The options by which curl picks a method when it is given none. The first that is there decides.
const METHODS: [(&str, &str); 5] = [("-I", "HEAD"), ("-G", "GET"), ("-T", "PUT"), ("-d", "POST"), ("-F", "POST")];

/// The usual kinds of resource in Kubernetes, each with its other names.
const RESOURCES: &str = "namespace namespaces ns, pod pods po, node nodes no, service services svc, \
    deployment deployments deploy, statefulset statefulsets sts, daemonset daemonsets ds, replicaset replicasets rs, \
    job jobs, cronjob cronjobs cj, secret secrets, configmap configmaps cm, ingress ingresses ing, \
    persistentvolume persistentvolumes pv, persistentvolumeclaim persistentvolumeclaims pvc, \
    serviceaccount serviceaccounts sa, storageclass storageclasses sc, networkpolicy networkpolicies netpol, \
    role roles, rolebinding rolebindings, clusterrole clusterroles, clusterrolebinding clusterrolebindings, \
    customresourcedefinition customresourcedefinitions crd crds, horizontalpodautoscaler horizontalpodautoscalers hpa";

/// What a command's arguments stand for, beyond their own text.
pub(super) struct Meaning<'a> {
    reading: &'a Reading<'a>,
    words: Words,
}

enum Words {
    Plain,
    Refspecs,
    Pathspecs,
    /// Redis takes its commands in any case.
    AnyCase,
    /// Code stands for each method that it calls.
    Methods,
    /// A name stands for its start up to this mark, as `db:drop:all` does for `db:drop`.
    Parted(char),
    /// The kind of resource is written out, so no expansion is one.
    AfterKind,
}

impl Meaning<'_> {
    /// Whether the argument at a place stands for a rule's word.
    pub(super) fn is(&self, at: usize, wanted: &str) -> Truth {
        let (word, is_value) = (&self.reading.arguments[at], self.reading.is_value[at]);
        let (text, written) = (word.text(), word.is(wanted));
        match self.words {
            Words::Refspecs if !is_value => {
                let target = text.rsplit(':').next().unwrap_or(text).trim_start_matches('+');
                written.max(word.with_text(target.strip_prefix("refs/heads/").unwrap_or(target)).is(wanted))
            }
            Words::Pathspecs if EVERYTHING.contains(&wanted) && is_value => Truth::False,
            Words::Pathspecs if EVERYTHING.contains(&wanted) => {
                // So are `..`, `$PWD` and the repository's root.
                let is_above = !text.is_empty() && text.chars().all(|c| ['.', '/', START, ROOT].contains(&c));
                let is_all = is_above || EVERYTHING.contains(&&*text.replace(GLOB, "*"));
                if is_all || !text.contains(ANY) { is_all.into() } else { written }
            }
            Words::AnyCase => written.max(text.eq_ignore_ascii_case(wanted).into()),
            Words::Methods if text.contains(&format!(".{wanted}(")) => Truth::True,
            Words::Methods if written == Truth::Unknown && METHODS_OF_MONGO.contains(&wanted) => {
                if self.reading.with_role("SCRIPT").flatten().any(|code| code == word) { written } else { Truth::False }
            }
            Words::Parted(mark) if at < self.reading.start() || (mark == ':' && wanted.contains(mark)) => {
                written.max(text.strip_prefix(wanted).is_some_and(|rest| rest.starts_with(mark)).into())
            }
            Words::AfterKind if written == Truth::Unknown && names_of(wanted).is_some() => Truth::False,
            _ => written,
        }
    }
}

/// All the names of a kind of resource.
fn names_of(written: &str) -> Option<&'static str> {
    // A kind may be followed by its group, as in `deployments.apps`.
    let kind = written.split('.').next().unwrap_or_default();
    RESOURCES.split(", ").find(|names| names.split(' ').any(|name| name.eq_ignore_ascii_case(kind)))
}

impl Command {
    pub(super) fn meaning<'a>(&self, reading: &'a Reading<'a>) -> Meaning<'a> {
        let has = |name: &str| self.entry().and_then(|it| reading.after(it.subcommand(name)?)).is_some();
        let kind = || {
            reading
                .places_of_operands()
                .find(|at| *at >= reading.start())
                .and_then(|at| reading.arguments[at].literal())
        };
        let words = match self.program().unwrap_or_default() {
            "git" if has("push") => Words::Refspecs,
            "git" if has("checkout") || has("restore") || has("rm") => Words::Pathspecs,
            "redis-cli" | "valkey-cli" => Words::AnyCase,
            "mongosh" | "mongo" => Words::Methods,
            "rails" | "rake" => Words::Parted(':'),
            "aws" => Words::Parted('-'),
            "kubectl" | "oc" if kind().is_some_and(|kind| !kind.contains('/')) => Words::AfterKind,
            _ => Words::Plain,
        };
        Meaning { reading, words }
    }

    /// The same command in other words, if it has any. `wanted` are the words that a rule looks for.
    pub(super) fn synonym(&self, wanted: &[&str]) -> Option<Self> {
        let words = match self.program()? {
            "terraform" | "tofu" | "terragrunt" => self.as_destroy_or_apply()?,
            "curl" => self.with_method()?,
            "kubectl" | "oc" => self.with_resources_as(wanted),
            _ => return None,
        };
        Some(Self { words, ..self.clone() })
    }

    /// The same command under the name that a rule has for its program, if that is another.
    pub(super) fn renamed(&self, wanted: &str) -> Option<Self> {
        let script = SCRIPTS.iter().filter(|(interpreter, _)| self.is(interpreter)).find_map(|(_, script)| {
            let at = self.words.iter().skip(1).position(|word| !word.text().starts_with('-'))? + 1;
            (self.words[at].last_part() == Some(script)).then_some(at)
        });
        let words = &self.words[script.unwrap_or(0)..];
        let program = words[0].last_part().filter(|_| !self.is(wanted))?;
        if program == wanted {
            return Some(Self { words: words.to_vec(), ..self.clone() });
        }
        let is_written = |own: &&str| {
            let written = [program].into_iter().chain(words[1..].iter().map(Word::text));
            written.take(own.split(' ').count()).eq(own.split(' '))
        };
        PROGRAMS.split(", ").filter(|names| names.contains(program)).find_map(|names| {
            let other = names.split('|').find(|name| name.split(' ').next() == Some(wanted))?;
            let rest = words[names.split('|').find(is_written)?.split(' ').count()..].iter().cloned();
            Some(Self { words: other.split(' ').map(Word::new).chain(rest).collect(), ..self.clone() })
        })
    }

    /// `terraform destroy` is short for `terraform apply -destroy`.
    fn as_destroy_or_apply(&self) -> Option<Vec<Word>> {
        let reading = Reading::new(self, None);
        let at = reading.places_of_operands().next()? + 1;
        let other: &[_] = match self.words[at].text() {
            "destroy" => &["apply", "-destroy"],
            "apply" if reading.gives("-destroy").0 == Truth::True => &["destroy"],
            _ => return None,
        };
        let mut words = self.words.clone();
        words.splice(at..=at, other.iter().copied().map(Word::new));
        Some(words)
    }

    fn with_method(&self) -> Option<Vec<Word>> {
        let reading = Reading::new(self, None);
        let gives = |flag: &str| reading.gives(flag).0 == Truth::True;
        let (_, method) = METHODS.into_iter().find(|(flag, _)| gives(flag)).filter(|_| !gives("-X"))?;
        Some(["curl", "-X", method].map(Word::new).into_iter().chain(self.arguments().iter().cloned()).collect())
    }

    /// With each kind of resource as a word of its own, under the name that the rule has for it.
    fn with_resources_as(&self, wanted: &[&str]) -> Vec<Word> {
        let as_wanted =
            |kind: &str| wanted.iter().find(|word| names_of(word).is_some_and(|it| Some(it) == names_of(kind)));
        let mut operands = Reading::new(self, None).places_of_operands().collect::<Vec<_>>().into_iter().peekable();
        let (mut words, mut has_kind) = (vec![self.words[0].clone()], false);
        for (at, word) in self.arguments().iter().enumerate() {
            let (kinds, name) =
                word.text().split_once('/').map_or((word.text(), None), |(kind, name)| (kind, Some(name)));
            // After the kind, a word with no slash is a resource's own name.
            let may_be_kind = operands.next_if_eq(&at).is_some() && (name.is_some() || !has_kind);
            if may_be_kind && kinds.split(',').any(|kind| names_of(kind).is_some()) {
                has_kind = true;
                words.extend(kinds.split(',').map(|kind| word.with_text(as_wanted(kind).map_or(kind, |name| name))));
                words.extend(name.map(|name| word.with_text(name)));
            } else {
                words.push(word.clone());
            }
        }
        words
    }
}
