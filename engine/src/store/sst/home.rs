//! Finds one of SST's homes from its URL. None is ever created.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::names::{Kind, Names};
use super::passphrases::Passphrases;
use crate::base::names::StackId;
use crate::storage::{LocalStorage, Location, Storage, StorageError};
use crate::{BackendUrl, Environment};

const LOCAL: &str = "sst+local://";

pub(super) struct Home {
    pub location: Location,
    /// Under SST's names.
    pub objects: Arc<dyn Storage>,
    pub names: Names,
    pub passphrases: Passphrases,
    /// Whether it copies a checkpoint without our reading it.
    pub can_copy: bool,
}

impl Home {
    pub fn open(url: &BackendUrl, environment: &Environment) -> Result<Self, StorageError> {
        let unusable = |reason: &str| StorageError::BadUrl { url: url.to_string(), reason: reason.to_owned() };
        match url.scheme() {
            Some("sst+local") => Self::local(&url.as_given()[LOCAL.len()..], environment).map_err(|it| unusable(&it)),
            #[cfg(feature = "s3")]
            Some("sst+aws") => remote::aws(url, environment),
            #[cfg(feature = "s3")]
            Some("sst+cloudflare") => remote::cloudflare(url, environment),
            #[cfg(not(feature = "s3"))]
            Some("sst+aws" | "sst+cloudflare") => {
                Err(unusable("this build has no support for it; install suture with its default features"))
            }
            _ => Err(unusable("SST's homes are sst+aws://, sst+cloudflare://ACCOUNT and sst+local://")),
        }
    }

    fn local(folder: &str, environment: &Environment) -> Result<Self, String> {
        let no_home = "there is no home folder";
        let folder = PathBuf::from(&*percent_decode_str(folder).decode_utf8_lossy());
        let folder = match folder.strip_prefix("~") {
            _ if folder.as_os_str().is_empty() => config_folder(environment).ok_or(no_home)?.join("state"),
            Ok(rest) => environment.user_home().ok_or(no_home)?.join(rest),
            Err(_) => environment.directory().join(folder),
        };
        let folder = folder.canonicalize().map_err(|error| format!("{}: {error}", folder.display()))?;
        if !folder.is_dir() {
            return Err(format!("{} is not a folder", folder.display()));
        }
        let has_apps = |folder: &Path| folder.join(Kind::App.name()).is_dir();
        if !has_apps(&folder) && has_apps(&folder.join("state")) {
            return Err(format!("the home is one folder further down, in {}", folder.join("state").display()));
        }
        Ok(Self {
            location: Location::new(url_of(&folder)),
            objects: Arc::new(LocalStorage::at(folder)),
            names: Names { have_suffix: true },
            passphrases: Passphrases::Objects,
            can_copy: false,
        })
    }
}

fn url_of(folder: &Path) -> String {
    const SPECIAL: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b'@');
    format!("{LOCAL}{}", utf8_percent_encode(&folder.to_string_lossy(), SPECIAL))
}

/// Where SST keeps its local home, its Pulumi and that Pulumi's plugins: `sst` in Go's `UserConfigDir`.
pub(super) fn config_folder(environment: &Environment) -> Option<PathBuf> {
    let configs = if cfg!(windows) {
        environment.get("APPDATA")?.into()
    } else if cfg!(target_os = "macos") {
        environment.user_home()?.join("Library/Application Support")
    } else {
        environment
            .get("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(environment.user_home()?.join(".config")))?
    };
    Some(environment.directory().join(configs).join("sst"))
}

/// The local home and the stage whose live checkpoint `file` is, if it is one.
pub(in crate::store) fn stage_at(file: &Path) -> Option<(BackendUrl, StackId)> {
    let file = file.canonicalize().ok()?;
    let home = file.ancestors().nth(3)?;
    let parts: Option<Vec<&str>> = file.strip_prefix(home).ok()?.iter().map(|part| part.to_str()).collect();
    let stage = Kind::App.stage_of(&parts?.join("/"))?;
    // Many folders are named `app`. In a home that was copied elsewhere, SST's other files tell.
    let app = stage.project.as_ref()?.as_str();
    let has = |kind: &Kind| home.join(kind.name()).join(app).is_dir();
    let is_home = home.ends_with("sst/state") || [Kind::Passphrase, Kind::Lock, Kind::Snapshot].iter().any(has);
    is_home.then(|| (BackendUrl::new(url_of(home)), stage.clone()))
}

#[cfg(feature = "s3")]
mod remote {
    use super::{Home, Location, Names, Passphrases, StorageError};
    use crate::net::ssm::Parameters;
    use crate::net::{Failure, ServiceUrl};
    use crate::storage::remote::{r2, s3};
    use crate::{BackendUrl, Environment, Remedy};

    const BOOTSTRAP: &str = "/sst/bootstrap";

    fn unusable(url: &BackendUrl) -> impl Fn(Failure) -> StorageError {
        |failure| StorageError::BadUrl { url: url.to_string(), reason: failure.to_string() }
    }

    /// The location names the bucket, so that a journal cannot mistake another account's home for this one.
    pub fn aws(given: &BackendUrl, environment: &Environment) -> Result<Home, StorageError> {
        let unusable = unusable(given);
        let mut url = ServiceUrl::parse(given.as_given()).map_err(&unusable)?;
        if !url.path.is_empty() || url.clone().take("prefix").is_some() {
            return Err(unusable(Failure::Invalid("SST uses a whole bucket, with no path or prefix".to_owned())));
        }
        let parameters = Parameters::connect(url.clone(), environment).map_err(&unusable)?;
        let bucket = bucket_in(&parameters)?;
        if !url.authority.is_empty() && url.authority != bucket {
            let reason = format!("these credentials and this region lead to the home in the bucket {bucket}");
            return Err(unusable(Failure::Invalid(reason)));
        }
        url.authority = bucket;
        url.set("region", parameters.region());
        Ok(Home {
            location: Location::new(url.canonical()),
            objects: s3::open_whole(url, environment).map_err(&unusable)?,
            names: Names { have_suffix: true },
            passphrases: Passphrases::Parameters(Box::new(parameters)),
            can_copy: true,
        })
    }

    fn bucket_in(parameters: &Parameters) -> Result<String, StorageError> {
        let value =
            parameters.get(BOOTSTRAP).map_err(super::super::passphrases::failed("read", parameters, BOOTSTRAP))?;
        let bootstrap: serde_json::Value = value.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
        bootstrap["state"].as_str().map(str::to_owned).ok_or_else(|| StorageError::Refused {
            action: "find",
            object: format!("SST's home in {}", parameters.region()),
            cause: format!("no parameter {BOOTSTRAP} names a bucket there"),
            hint: Some(Box::new(Remedy::advice(
                "use the account and region of sst.config.ts, as in sst+aws://?profile=PROFILE&region=REGION",
            ))),
        })
    }

    pub fn cloudflare(given: &BackendUrl, environment: &Environment) -> Result<Home, StorageError> {
        let open = || {
            let url = ServiceUrl::parse(given.as_given())?;
            url.finish()?;
            let named = Some(url.authority.as_str()).filter(|account| !account.is_empty());
            let account = named.or(environment.get("CLOUDFLARE_DEFAULT_ACCOUNT_ID")).unwrap_or_default();
            if account.is_empty() || !account.bytes().all(|byte| byte.is_ascii_alphanumeric()) || !url.path.is_empty() {
                return Err(Failure::Invalid("write sst+cloudflare://ACCOUNT, with the account's id".to_owned()));
            }
            Ok(Home {
                location: Location::new(format!("sst+cloudflare://{account}")),
                objects: r2::open(account, "sst-state", environment)?,
                names: Names { have_suffix: false },
                passphrases: Passphrases::Objects,
                can_copy: false,
            })
        };
        open().map_err(unusable(given))
    }
}
