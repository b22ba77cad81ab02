//! `cedargate draft --prose`

use std::io::Write;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use cedargate::{Catalog, Diagnostic, PassageStatus, Result, Signatures, Translation, Translator};

use super::{Exit, usage};
use crate::console::{Console, counted, inline, progress};
use crate::http;
use crate::model::{Failure, Model, Provider};

/// The flags that name a drafting model.
#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
pub(super) struct ModelFlags {
    /// The model's name at its provider
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// By default `gemini` for a model named gemini-* with no --url, and otherwise `openai`
    #[arg(long, value_enum)]
    provider: Option<Provider>,
    /// The API's address, such as http://localhost:11434/v1. By default OPENAI_BASE_URL, or the provider's own
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// The environment variable that holds the key. By default OPENAI_API_KEY or GEMINI_API_KEY, which no other --url gets
    #[arg(long, value_name = "VARIABLE")]
    key_env: Option<String>,
    /// How long the model has for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// How many more times to send a request after a rate limit, a server's error or a time-out
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(..=10))]
    retries: u32,
    /// How many times the drafter's errors go back to the model, for each passage
    #[arg(long, value_name = "N", default_value_t = Translator::REPAIRS)]
    pub(super) repairs: usize,
}

impl ModelFlags {
    fn names_a_model(&self) -> bool {
        self.model.is_some() || self.provider.is_some() || self.url.is_some() || self.key_env.is_some()
    }

    pub(super) fn open(&self) -> Result<Model> {
        let name = self.model.as_deref().ok_or_else(|| usage("name the model that is to translate, with `--model`"))?;
        let is_gemini = self.url.is_none() && name.trim_start_matches("models/").starts_with("gemini-");
        let provider = self.provider.unwrap_or(if is_gemini { Provider::Gemini } else { Provider::Openai });
        let (own_url, url_variable, key_variable) = match provider {
            Provider::Openai => ("https://api.openai.com/v1", Some("OPENAI_BASE_URL"), "OPENAI_API_KEY"),
            Provider::Gemini => ("https://generativelanguage.googleapis.com/v1beta", None, "GEMINI_API_KEY"),
        };
        let configured = url_variable.and_then(|variable| env::var(variable).ok()).filter(|url| !url.is_empty());
        let url = self.url.clone().or(configured.clone());
        let is_own = url.as_ref().is_none_or(|url| owns_default_key(url, own_url, configured.as_deref()));
        let variable = self.key_env.as_deref().or(is_own.then_some(key_variable));
        let key = variable.map(http::secret).transpose().map_err(usage)?.flatten();
        // The name is not shown, as it may be the key itself, given by mistake.
        if key.is_none() && self.key_env.is_some() {
            return Err(usage("the variable that `--key-env` names is not set"));
        }
        if key.is_none() && url.is_none() {
            let error = Diagnostic::error(format!("{key_variable} is not set"));
            return Err(usage(error.with_help("set it, or give the `--url` of a server that needs no key")));
        }
        let timeout = Duration::from_secs(self.timeout.into());
        let model = Model::new(provider, url.as_deref().unwrap_or(own_url), name, key, timeout);
        let model = model.map_err(usage)?.retries(self.retries);
        Ok(if is_own {
            model
        } else {
            model.without_key("the endpoint wants a key: name its variable with `--key-env`")
        })
    }
}

/// Whether an address is the provider's own, or the one that the environment sets beside the key.
///
/// That one must match in its path too, as a gateway may serve several companies from one host.
fn owns_default_key(url: &str, providers: &str, configured: Option<&str>) -> bool {
    let base = |url: &str| url.trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    let host = |url: &str| {
        let uri = http::checked(url, false).ok().filter(|uri| uri.scheme_str() == Some("https"))?;
        Some(format!(".{}", uri.host()?.to_ascii_lowercase()))
    };
    // OpenAI's regions are hosts such as `eu.api.openai.com`.
    let is_providers = host(url).zip(host(providers)).is_some_and(|(host, providers)| host.ends_with(&providers));
    is_providers || configured.is_some_and(|configured| base(configured) == base(url))
}

/// Asks until every passage is settled or the endpoint fails, and tells `asking` before each question.
///
/// Also gives whether the endpoint served any request.
pub(super) fn translate(
    translator: &mut Translator,
    model: &Model,
    mut asking: impl FnMut(&Translator),
) -> (Result<()>, bool) {
    /// An endpoint that rejects this many requests, and has served none, would reject them all.
    const MOST_REJECTIONS: usize = 3;
    let (mut has_served, mut rejections) = (false, 0);
    while let Some(prompt) = translator.prompt() {
        asking(translator);
        match model.ask(&prompt) {
            Ok(answer) => translator.answer(&answer),
            Err(Failure::Unanswered(cause)) => translator.skip(&cause),
            Err(Failure::Rejected(cause)) => {
                translator.skip(&cause);
                rejections += 1;
                if !has_served && (rejections == MOST_REJECTIONS || translator.prompt().is_none()) {
                    return (Err(usage(cause)), false);
                }
                continue;
            }
            Err(Failure::Unavailable(cause)) => return (Err(usage(cause)), has_served),
        }
        has_served = true;
    }
    (Ok(()), has_served)
}

pub(super) fn run(
    file: &Path,
    catalog: &Catalog,
    signatures: &Signatures,
    flags: &ModelFlags,
    out: Option<&Path>,
    console: &mut Console,
) -> Result<Exit> {
    let mut translator = Translator::new(&cedargate::read_rules(file)?, catalog, signatures, flags.repairs)?;
    let model = flags.names_a_model().then(|| flags.open()).transpose()?;
    // Tried before any request is paid for. A file that exists may be rules that are reviewed, or in force.
    if let Some(path) = out {
        create(path, "").map(|()| drop(fs::remove_file(path)))?;
    }
    let show = progress("Translating");
    let (asked, has_served) = model.as_ref().map_or((Ok(()), false), |model| {
        translate(&mut translator, model, |translator| {
            let (done, all) = translator.progress();
            show(done, all);
        })
    });
    if model.is_none() {
        translator.skip_rest();
    }
    show(0, 0);
    // Answers that were paid for are written, with the rest marked as not enforced.
    if asked.is_err() && !has_served {
        return asked.map(|()| Exit::Failure);
    }
    let Translation { rules, passages, findings, .. } = translator.finish()?;
    match out {
        Some(path) => create(path, &rules)?,
        None => console.say(rules.trim_end()),
    }

    console.diagnostics(&findings);
    let count = |status| passages.iter().filter(|passage| passage.status == status).count();
    let unenforced = count(PassageStatus::NotEnforced);
    console.complain(format_args!(
        "{}: {} translated, {} kept, {} with no rule, {unenforced} not enforced\n\
         Review {}, then draft with `--file`",
        counted(passages.len(), "passage"),
        count(PassageStatus::Translated),
        count(PassageStatus::Kept),
        count(PassageStatus::NoRule) + count(PassageStatus::Heading),
        out.map_or("the rules".to_owned(), |path| inline(path.display())),
    ));
    asked.map(|()| if unenforced == 0 { Exit::Success } else { Exit::INCOMPLETE })
}

fn create(path: &Path, text: &str) -> Result<()> {
    fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        let error = Diagnostic::error(format!("cannot write `{}`: {cause}", inline(path.display())));
        usage(error.with_help("with `--prose`, `--out` names a rules file that does not exist yet"))
    })
}

#[cfg(test)]
mod tests {
    use super::owns_default_key;

    #[test]
    fn the_default_key_is_for_the_provider_and_the_configured_address() {
        let owns = |url| owns_default_key(url, "https://api.openai.com/v1", Some("https://gateway.example/openai/"));
        for url in ["https://API.openai.com/v1/", "https://eu.api.openai.com/v1", "https://gateway.example/openai"] {
            assert!(owns(url), "{url}");
        }
        for url in [
            "http://api.openai.com/v1",
            "https://api.openai.com.example/v1",
            "https://api.openai.com@models.example/v1",
            "https://models.example/api.openai.com",
            "https://gateway.example/other",
            "http://localhost:11434/v1",
        ] {
            assert!(!owns(url), "{url}");
        }
    }
}
