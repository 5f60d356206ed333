//! Gets each key once, and only when it is asked for.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, panic, thread};

use super::salt::{self, Salt};
use super::{
    KeyRequest, NewKey, NewPassphrase, Passphrase, PassphrasePrompt, PassphrasePurpose, PassphraseSource, SecretsError,
    StandIn, dispatch,
};
use crate::Environment;
use crate::state::secrets::{Crypter, KeyServiceError, Plaintext, SecretsProvider};

/// How often a passphrase may be typed for one key.
const ATTEMPTS: usize = 3;

type Key = Arc<dyn Crypter>;
/// Locked while its key is derived, so that a second caller waits instead of deriving it again.
type Slot = Arc<Mutex<Option<Key>>>;
type FoundPassphrase = (Passphrase, PassphraseSource);

/// The keys that one command has opened. A clone shares them.
#[derive(Clone)]
pub struct Keyring {
    environment: Environment,
    prompt: Option<Arc<dyn PassphrasePrompt>>,
    slots: Arc<Mutex<HashMap<SecretsProvider, Slot>>>,
    passphrases: Arc<Mutex<HashMap<SecretsProvider, Passphrase>>>,
    /// The keys that the passphrases at hand do not open, with a keeper's or without. Finding that out is slow.
    out_of_reach: Arc<Mutex<HashSet<(SecretsProvider, bool)>>>,
}

impl Keyring {
    /// Without a prompt, a passphrase that is in no file or variable is an error.
    pub fn new(environment: Environment, prompt: Option<Box<dyn PassphrasePrompt>>) -> Self {
        let (slots, passphrases, out_of_reach) = Default::default();
        Self { environment, prompt: prompt.map(Arc::from), slots, passphrases, out_of_reach }
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Gives the key, which may prompt or contact a key service the first time.
    pub fn open(&self, request: &KeyRequest) -> Result<Arc<dyn Crypter>, SecretsError> {
        self.insist(request, self.attempt(request, self.passphrase(request)?))
    }

    /// Asks for the passphrases in turn, then derives the keys in parallel. They come in the order of the requests.
    pub(crate) fn open_all(&self, requests: &[KeyRequest]) -> Result<Vec<Arc<dyn Crypter>>, SecretsError> {
        let mut distinct: Vec<(&KeyRequest, Option<FoundPassphrase>)> = Vec::new();
        for request in requests {
            if distinct.iter().all(|(earlier, _)| earlier.provider != request.provider) {
                distinct.push((request, self.passphrase(request)?));
            }
        }
        let attempts: Vec<_> = thread::scope(|scope| {
            let spawn = |(request, found)| scope.spawn(move || (request, self.attempt(request, found)));
            let threads: Vec<_> = distinct.into_iter().map(spawn).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        });
        for (request, attempt) in attempts {
            self.insist(request, attempt)?;
        }
        requests.iter().map(|request| self.open(request)).collect()
    }

    /// A key that is open already, or whose passphrase is in a file, a variable or the stack's backend and is right.
    /// Never prompts and never contacts a key service.
    pub fn open_unasked(&self, request: &KeyRequest) -> Option<Arc<dyn Crypter>> {
        if let Some(key) = &*lock(&self.slot(&request.provider)) {
            return Some(key.clone());
        }
        let tried = (request.provider.clone(), request.keeper.is_some());
        let has_failed = request.passphrase_file.is_none() && lock(&self.out_of_reach).contains(&tried);
        if has_failed || !matches!(request.provider, SecretsProvider::Passphrase { .. }) {
            return None;
        }
        let key = self.open_kept(request).ok().flatten().or_else(|| {
            let found = Passphrase::find(&self.environment, request.passphrase_file.as_deref()).ok()?;
            self.attempt(request, found).ok()
        });
        if key.is_none() && request.passphrase_file.is_none() {
            lock(&self.out_of_reach).insert(tried);
        }
        key
    }

    /// The passphrase that opened a key, for a program that must open it too.
    pub(crate) fn passphrase_of(&self, provider: &SecretsProvider) -> Option<Plaintext> {
        str::from_utf8(lock(&self.passphrases).get(provider)?.as_bytes()).ok().map(|text| text.to_owned().into())
    }

    /// Whether the passphrases at hand prove that no one of them opens both keys. Never prompts.
    pub(crate) fn passphrases_differ(&self, first: &KeyRequest, second: &KeyRequest) -> bool {
        let [ours, theirs] = [first, second].map(|request| {
            self.open_unasked(request);
            self.passphrase_of(&request.provider)
        });
        match (ours, theirs) {
            (Some(ours), Some(theirs)) => ours != theirs,
            (Some(known), None) => self.is_wrong(known, second),
            (None, Some(known)) => self.is_wrong(known, first),
            (None, None) => false,
        }
    }

    fn is_wrong(&self, passphrase: Plaintext, request: &KeyRequest) -> bool {
        let found = (passphrase.as_str().to_owned().into(), PassphraseSource::Prompt);
        matches!(self.attempt(request, Some(found)), Err(SecretsError::WrongPassphrase { .. }))
    }

    /// Makes a new key for `stack`. `passphrase` matters only to [`NewKey::Passphrase`].
    pub fn create(
        &self,
        key: &NewKey,
        stack: &str,
        passphrase: NewPassphrase,
    ) -> Result<(SecretsProvider, Arc<dyn Crypter>), SecretsError> {
        let (provider, key): (_, Key) = match key {
            NewKey::Cloud(url) => dispatch::create(url, stack, &self.environment)?,
            NewKey::Passphrase => {
                let passphrase = self.choose(stack, passphrase)?;
                let (salt, key) = salt::generate(&passphrase)
                    .map_err(|source| SecretsError::Service { stack: stack.to_owned(), source })?;
                let provider = SecretsProvider::Passphrase { salt };
                lock(&self.passphrases).insert(provider.clone(), passphrase);
                (provider, Arc::new(key))
            }
        };
        *lock(&self.slot(&provider)) = Some(key.clone());
        Ok((provider, key))
    }

    /// Lets a throwaway key stand in for one that does not exist yet.
    pub(crate) fn stand_in_for(&self, provider: &SecretsProvider) -> Result<Arc<StandIn>, KeyServiceError> {
        let stand_in = Arc::new(StandIn::new()?);
        *lock(&self.slot(provider)) = Some(stand_in.clone());
        Ok(stand_in)
    }

    fn choose(&self, stack: &str, passphrase: NewPassphrase) -> Result<Passphrase, SecretsError> {
        let found = match passphrase {
            NewPassphrase::Given(passphrase) => return Ok(passphrase),
            NewPassphrase::Usual => Passphrase::find(&self.environment, None)?,
            NewPassphrase::Asked => None,
        };
        Ok(found.map_or_else(|| self.ask(stack, PassphrasePurpose::Choose), Ok)?.0)
    }

    /// The passphrase for a request, unless it needs none.
    fn passphrase(&self, request: &KeyRequest) -> Result<Option<FoundPassphrase>, SecretsError> {
        let SecretsProvider::Passphrase { salt } = &request.provider else {
            return Ok(None);
        };
        // No passphrase could open a damaged salt, and the attempt reports it.
        if Salt::parse(salt).is_none() || lock(&self.slot(&request.provider)).is_some() {
            return Ok(None);
        }
        let kept = self.open_kept(request);
        if matches!(kept, Ok(Some(_))) {
            return Ok(None);
        }
        match Passphrase::find(&self.environment, request.passphrase_file.as_deref())? {
            Some(found) => Ok(Some(found)),
            None => kept.and_then(|_| self.ask(&request.stack, PassphrasePurpose::Unlock)).map(Some),
        }
    }

    /// Opens the key with the passphrase that the stack's backend keeps, if there is one and no file was named.
    fn open_kept(&self, request: &KeyRequest) -> Result<Option<Key>, SecretsError> {
        let Some(keeper) = request.keeper.as_ref().filter(|_| request.passphrase_file.is_none()) else {
            return Ok(None);
        };
        let kept =
            keeper.passphrase().map_err(|source| SecretsError::Service { stack: request.stack.clone(), source })?;
        kept.map(|passphrase| self.attempt(request, Some((passphrase, PassphraseSource::Backend)))).transpose()
    }

    fn ask(&self, stack: &str, purpose: PassphrasePurpose) -> Result<FoundPassphrase, SecretsError> {
        let prompt = self.prompt.as_ref().ok_or_else(|| SecretsError::NoPassphrase { stack: stack.to_owned() })?;
        match prompt.ask(stack, purpose) {
            Ok(passphrase) => Ok((passphrase, PassphraseSource::Prompt)),
            Err(source) => Err(SecretsError::Prompt { stack: stack.to_owned(), source }),
        }
    }

    fn attempt(&self, request: &KeyRequest, found: Option<FoundPassphrase>) -> Result<Key, SecretsError> {
        let slot = self.slot(&request.provider);
        let mut slot = lock(&slot);
        if let Some(key) = &*slot {
            return Ok(key.clone());
        }
        let stack = || request.stack.clone();
        let key: Key = match &request.provider {
            SecretsProvider::Passphrase { salt } => {
                let salt = Salt::parse(salt).ok_or_else(|| SecretsError::MalformedSalt { stack: stack() })?;
                let (passphrase, origin) = found.ok_or_else(|| SecretsError::NoPassphrase { stack: stack() })?;
                let key = salt.unlock(&passphrase);
                let key = key.ok_or_else(|| SecretsError::WrongPassphrase { stack: stack(), origin })?;
                lock(&self.passphrases).insert(request.provider.clone(), passphrase);
                Arc::new(key)
            }
            SecretsProvider::KeyService { .. } | SecretsProvider::Service { .. } => {
                dispatch::open(request, &self.environment)?
            }
        };
        Ok(slot.insert(key).clone())
    }

    /// Asks again while the passphrase is mistyped.
    fn insist(&self, request: &KeyRequest, mut attempt: Result<Key, SecretsError>) -> Result<Key, SecretsError> {
        for _ in 1..ATTEMPTS {
            let Err(SecretsError::WrongPassphrase { origin: PassphraseSource::Prompt, .. }) = attempt else {
                break;
            };
            attempt = self.attempt(request, Some(self.ask(&request.stack, PassphrasePurpose::Retry)?));
        }
        attempt
    }

    fn slot(&self, provider: &SecretsProvider) -> Slot {
        lock(&self.slots).entry(provider.clone()).or_default().clone()
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").finish_non_exhaustive()
    }
}

// What these locks guard is set in one step, so a panic cannot leave it half-made.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    // Written by Pulumi 3.125 under the passphrase `correct-horse`.
    const SALT: &str = "v1:J88DnJ0fI7U=:v1:dmUvNRUrQI7SvRFa:D731WgcQhKrtnIFNfAbRU9ttask3EQ==";
    const HUNTER2: &str = "v1:DxYg9DetWoM7SZ+o:8/9F+uuM245zQwtTlyPM+/6bZr4FaEQ=";

    /// Expects exactly these questions, in this order.
    struct Script(Mutex<Vec<(&'static str, PassphrasePurpose, &'static str)>>);

    impl PassphrasePrompt for Script {
        fn ask(&self, stack: &str, purpose: PassphrasePurpose) -> io::Result<Passphrase> {
            let (expected_stack, expected_purpose, answer) = lock(&self.0).remove(0);
            assert_eq!((stack, purpose), (expected_stack, expected_purpose));
            Ok(answer.to_owned().into())
        }
    }

    fn keyring(variable: Option<&str>, script: &[(&'static str, PassphrasePurpose, &'static str)]) -> Keyring {
        let environment = variable.into_iter().fold(Environment::new("/"), |environment, passphrase| {
            environment.with("PULUMI_CONFIG_PASSPHRASE", passphrase)
        });
        Keyring::new(environment, Some(Box::new(Script(Mutex::new(script.to_vec())))))
    }

    fn dev() -> KeyRequest {
        KeyRequest::new(SecretsProvider::Passphrase { salt: SALT.to_owned() }, "dev")
    }

    #[test]
    fn pulumis_ciphertext_opens_and_the_key_is_derived_once() {
        let keyring = keyring(Some("correct-horse"), &[]);
        let key = keyring.open_unasked(&dev()).unwrap();
        assert_eq!(key.decrypt(&[HUNTER2]).unwrap()[0].as_str(), "hunter2");
        assert!(Arc::ptr_eq(&key, &keyring.open(&dev()).unwrap()));
    }

    #[test]
    fn a_wrong_passphrase_names_the_stack_and_its_origin() {
        let error = keyring(Some("tr0ub4dor"), &[]).open(&dev()).err().unwrap();
        assert_eq!(error.to_string(), "incorrect passphrase for stack dev (from PULUMI_CONFIG_PASSPHRASE)");
        assert!(!format!("{error:?}").contains("tr0ub4dor"));
    }

    #[test]
    fn nothing_is_asked_unasked_or_in_vain() {
        assert!(keyring(None, &[]).open_unasked(&dev()).is_none());
        let damaged = KeyRequest::new(SecretsProvider::Passphrase { salt: SALT[..20].to_owned() }, "dev");
        assert!(matches!(keyring(None, &[]).open(&damaged), Err(SecretsError::MalformedSalt { .. })));
        let silent = Keyring::new(Environment::new("/"), None);
        assert!(matches!(silent.open(&dev()), Err(SecretsError::NoPassphrase { .. })));
    }

    #[test]
    fn several_keys_are_asked_for_in_turn_and_a_typo_is_forgiven() {
        use PassphrasePurpose::{Choose, Retry, Unlock};
        let maker = keyring(Some("old"), &[("net", Choose, "new")]);
        let (provider, made) = maker.create(&NewKey::Passphrase, "net", NewPassphrase::Asked).unwrap();
        let sealed = made.encrypt(&["1".to_owned().into()]).unwrap();

        let keyring =
            keyring(None, &[("dev", Unlock, "typo"), ("net", Unlock, "new"), ("dev", Retry, "correct-horse")]);
        let keys = keyring.open_all(&[dev(), KeyRequest::new(provider, "net"), dev()]).unwrap();
        assert_eq!(keys[1].decrypt(&[&sealed[0]]).unwrap()[0].as_str(), "1");
        assert_eq!(keys[2].decrypt(&[HUNTER2]).unwrap()[0].as_str(), "hunter2");
    }
}
