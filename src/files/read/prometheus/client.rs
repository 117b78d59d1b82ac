//! One request to a Prometheus server, with a time-out and a few more tries.

use std::fmt::Display;
use std::io::Read;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{HeaderValue, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::answer::Answer;
use crate::files::words::{excerpt, reason};
use crate::{Error, ErrorKind, Result};

pub(crate) const TOKEN_VARIABLE: &str = "PERIODIK_PROMETHEUS_TOKEN";

/// The wait before each further try.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

const CONNECTING: Duration = Duration::from_secs(10);

/// The most that an answer may hold, once unpacked.
const MOST_BYTES: u64 = 256 << 20;

pub(crate) struct Client {
    agent: Agent,
    url: String,
    /// The URL with no password, for messages.
    name: String,
    token: Option<String>,
}

pub(super) enum Failure {
    /// A shorter range may do.
    TooLarge(Error),
    /// Its kind is `Io` if a later try may do, and `Data` if the request is refused.
    Other(Error),
}

impl Client {
    pub(crate) fn new(url: &str, token: Option<String>, timeout: Duration) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.query().is_none() && !url.contains('#'));
        let parts = uri.as_ref().and_then(|uri| Some((uri, uri.scheme_str()?, uri.authority()?)));
        // It is not repeated, since it may hold a password.
        let Some((uri, scheme @ ("http" | "https"), authority)) = parts else {
            return Err(Error::usage(
                "--prometheus takes a server's address, such as http://localhost:9090",
            ));
        };
        let place = authority.as_str().rsplit('@').next().unwrap_or_default();
        let name = format!("{scheme}://{place}{}", uri.path().trim_end_matches('/'));
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        if token.as_ref().is_some_and(|token| HeaderValue::from_str(token).is_err()) {
            return Err(Error::usage(format!(
                "{TOKEN_VARIABLE} holds a character that no token has"
            )));
        }
        let host = authority.host().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        // It lacks post-quantum key exchange. The provider that has it would add minutes to the build.
        #[allow(deprecated)]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .https_only(scheme == "https")
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .redirect_auth_headers(RedirectAuthHeaders::Never)
            .http_status_as_error(false)
            .user_agent(concat!("periodik/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECTING))
            .timeout_global(Some(timeout));
        Ok(Self { agent: config.build().new_agent(), url, name, token })
    }

    /// Asks an `endpoint` under `/api/v1/`.
    pub(super) fn get(&self, endpoint: &str, fields: &[(&str, String)]) -> Result<Answer, Failure> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let answer = self.try_once(endpoint, fields);
            let may_pass =
                matches!(&answer, Err(Failure::Other(error)) if error.kind() == ErrorKind::Io);
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => std::thread::sleep(pause),
                None => return answer,
            }
        }
    }

    fn try_once(&self, endpoint: &str, fields: &[(&str, String)]) -> Result<Answer, Failure> {
        let passing = |cause: &dyn Display| Failure::Other(self.error(ErrorKind::Io, cause));
        let fields = fields.iter().map(|(name, text)| (*name, text.as_str()));
        let mut request =
            self.agent.get(format!("{}/api/v1/{endpoint}", self.url)).query_pairs(fields);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|cause| passing(&told(cause)))?;
        let (status, mut body) = (response.status(), Vec::new());
        let read = response.into_body().into_reader().take(MOST_BYTES).read_to_end(&mut body);
        let cut_short =
            |cause: &dyn Display| passing(&format_args!("its answer was cut short ({cause})"));
        if read.map_err(|cause| cut_short(&told(cause.into())))? as u64 == MOST_BYTES {
            let cause = format_args!("its answer is over the limit of {} MiB", MOST_BYTES >> 20);
            return Err(Failure::TooLarge(self.error(ErrorKind::Data, &cause)));
        }
        let said = match serde_json::from_slice::<Answer>(&body) {
            Ok(Answer { error: Some(error), .. }) => crate::error::shortened(&self.hidden(&error)),
            Ok(mut answer) if status.is_success() => {
                answer.warnings().for_each(|text| *text = self.hidden(text));
                return Ok(answer);
            }
            Err(cause) if status.is_success() && cause.is_eof() => return Err(cut_short(&cause)),
            _ => format!(
                "{}, which is no answer of the query API",
                excerpt(&self.hidden(&String::from_utf8_lossy(&body)))
            ),
        };
        let advice = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                format!(
                    "; a token is taken from {TOKEN_VARIABLE}, and is not sent on after a redirect"
                )
            }
            _ => String::new(),
        };
        let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        let kind = if may_pass { ErrorKind::Io } else { ErrorKind::Data };
        let error = self.error(kind, &format_args!("it answered {status}: {said}{advice}"));
        Err(if ["too many samples", "query timed out"].iter().any(|words| said.contains(words)) {
            Failure::TooLarge(error)
        } else {
            Failure::Other(error)
        })
    }

    pub(super) fn error(&self, kind: ErrorKind, cause: &dyn Display) -> Error {
        Error::new(kind, self.hidden(&format!("cannot query Prometheus at {}: {cause}", self.name)))
    }

    /// A server may repeat the token.
    fn hidden(&self, text: &str) -> String {
        self.token.as_ref().map_or(text.to_owned(), |token| text.replace(token, "[token]"))
    }
}

fn told(cause: ureq::Error) -> String {
    match cause {
        ureq::Error::Timeout(_) => "it timed out (see --timeout)".into(),
        ureq::Error::Io(cause) => reason(&cause),
        // These repeat the URL, with any password.
        ureq::Error::BadUri(_) => "it redirects to no address".into(),
        ureq::Error::RequireHttpsOnly(_) => "it redirects from https to http".into(),
        other => other.to_string(),
    }
}
