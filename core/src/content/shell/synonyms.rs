//! Commands that do what another does, in words that the table of options cannot relate.

use super::Command;
use super::flags::Reading;
use super::word::Word;
use crate::truth::Truth;

/// The starts of commands that stand for each other.
const PROGRAMS: [[&str; 2]; 3] = [["apt", "apt-get"], ["dnf", "yum"], ["docker compose", "docker-compose"]];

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

impl Command {
    /// The same command in other words, if it has any. `wanted` are the words that a rule looks for.
    pub(super) fn synonym(&self, wanted: &[&str]) -> Option<Self> {
        let words = match self.program()? {
            "terraform" => self.as_destroy_or_apply()?,
            "curl" => self.with_method()?,
            "kubectl" => self.with_resources_as(wanted),
            _ => self.under_another_name()?,
        };
        Some(Self { words, ..self.clone() })
    }

    fn under_another_name(&self) -> Option<Vec<Word>> {
        PROGRAMS.into_iter().flat_map(|[one, other]| [(one, other), (other, one)]).find_map(|(own, other)| {
            let written = self.program().into_iter().chain(self.arguments().iter().map(Word::text));
            let length = own.split(' ').count();
            let rest = written.take(length).eq(own.split(' ')).then(|| self.words[length..].iter().cloned())?;
            Some(other.split(' ').map(Word::new).chain(rest).collect())
        })
    }

    /// `terraform destroy` is short for `terraform apply -destroy`.
    fn as_destroy_or_apply(&self) -> Option<Vec<Word>> {
        let reading = Reading::new(self, None);
        let at = reading.operands().next()? + 1;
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
        let names_of = |written: &str| {
            // A kind may be followed by its group, as in `deployments.apps`.
            let kind = written.split('.').next().unwrap_or_default();
            RESOURCES.split(", ").find(|names| names.split(' ').any(|name| name.eq_ignore_ascii_case(kind)))
        };
        let as_wanted =
            |kind: &str| wanted.iter().find(|word| names_of(word).is_some_and(|it| Some(it) == names_of(kind)));
        let mut operands = Reading::new(self, None).operands().collect::<Vec<_>>().into_iter().peekable();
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
