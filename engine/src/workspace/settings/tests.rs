use super::*;

fn passphrase() -> SecretsProvider {
    SecretsProvider::Passphrase { salt: "v1:NEW=".to_owned() }
}

fn cloud() -> SecretsProvider {
    SecretsProvider::KeyService { url: "awskms://k?region=x".to_owned(), encrypted_key: "AQID".to_owned() }
}

/// Each secure value gains the prefix `new`.
fn rekey(text: &str, provider: &SecretsProvider) -> String {
    let settings = StackSettings::parse(text.as_bytes()).unwrap();
    let ciphertexts = settings.secure_values().into_iter().map(|old| (old.to_owned(), format!("new{old}"))).collect();
    let bytes = settings.rekeyed(provider, &ciphertexts).unwrap();
    assert_eq!(StackSettings::parse(&bytes).unwrap().secrets_provider().as_ref(), Some(provider));
    String::from_utf8(bytes).unwrap()
}

#[test]
fn only_the_key_and_the_secure_values_change() {
    let template = "\u{FEFF}# clé 🚀 v1:a
encryptionsalt: <salt>   # rotated yearly
config:
  shop:plain: v1:a
  shop:a:
    secure: &first <>v1:a # v1:a
  shop:deep:
    - {secure: \"<>v1:b\"}
    - inner: &shared
        secure: '<>v1:c'
  shop:again: *shared
  shop:folded:
    secure: >-
      <>v1:d
  shop:cookie: {secure: yes, path: /}
  shop:text: |
    secure: v1:a
";
    for template in [template.to_owned(), template.replace('\n', "\r\n")] {
        let old = template.replace("<salt>", "v1:OLD=").replace("<>", "");
        assert_eq!(rekey(&old, &passphrase()), template.replace("<salt>", "v1:NEW=").replace("<>", "new"));
    }
}

#[test]
fn one_provider_takes_the_place_of_another() {
    let salted = "# top\r\nconfig: {}\r\nencryptionsalt: v1:NEW=\r\n# end\r\n";
    let wrapped = "# top\r\nconfig: {}\r\nsecretsprovider: awskms://k?region=x\r\nencryptedkey: AQID\r\n# end\r\n";
    assert_eq!(rekey(salted, &cloud()), wrapped);
    assert_eq!(rekey(wrapped, &passphrase()), salted);
}

#[test]
fn json_stays_json() {
    let salted = "{\n\t\"config\": {\"a\": \"\\ud83d\\ude80\"},\n\t\"encryptionsalt\": \"v1:NEW=\"\n}\n";
    let wrapped = "{\n\t\"config\": {\"a\": \"\\ud83d\\ude80\"},\n\t\"secretsprovider\": \"awskms://k?region=x\",\n\t\
                   \"encryptedkey\": \"AQID\"\n}\n";
    assert_eq!(rekey(salted, &cloud()), wrapped);
    assert_eq!(rekey(wrapped, &passphrase()), salted);
    assert_eq!(
        rekey(r#"{"config":{"a":{"secure":"v1:\/"}}}"#, &passphrase()),
        r#"{"encryptionsalt": "v1:NEW=","config":{"a":{"secure":"newv1:/"}}}"#
    );
}

#[test]
fn a_file_without_a_key_gains_one() {
    for (old, new) in [
        ("", "encryptionsalt: v1:NEW=\n"),
        ("# empty", "# empty\nencryptionsalt: v1:NEW=\n"),
        ("---\n", "---\nencryptionsalt: v1:NEW=\n"),
        ("{}\n", "{\"encryptionsalt\": \"v1:NEW=\"}\n"),
        ("encryptionsalt:\nconfig:\n  secure: plain\n", "encryptionsalt: v1:NEW=\nconfig:\n  secure: plain\n"),
        ("  secretsprovider: gcpkms://k # why\n", "  encryptionsalt: v1:NEW=\n  # why\n"),
    ] {
        assert_eq!(StackSettings::parse(old.as_bytes()).unwrap().secrets_provider(), None);
        assert_eq!(rekey(old, &passphrase()), new);
    }
}

#[test]
fn what_cannot_be_rewritten_exactly_is_refused() {
    let rekeyed = |text: &str| StackSettings::parse(text.as_bytes())?.rekeyed(&passphrase(), &HashMap::new());
    assert_eq!(rekeyed("config: {a: {secure: x}}"), Err(SettingsError::NotRekeyed));
    assert_eq!(rekeyed("encryptionsalt: &salt old\nconfig: {a: *salt}"), Err(SettingsError::Unusual));
    assert_eq!(rekeyed("encryptedkey: [a, b]\n"), Err(SettingsError::Unusual));
    assert_eq!(rekeyed("- a"), Err(SettingsError::NotAMapping));
    assert!(matches!(rekeyed("a: {"), Err(SettingsError::Syntax(_))));
}

#[test]
fn a_new_file_has_the_format_of_its_name() {
    assert_eq!(StackSettings::new_file(Path::new("Pulumi.dev.yaml"), &passphrase()), b"encryptionsalt: v1:NEW=\n");
    for name in ["Pulumi.dev.yml", "Pulumi.dev.json"] {
        let bytes = StackSettings::new_file(Path::new(name), &cloud());
        assert_eq!(serde_json::from_slice::<Value>(&bytes).is_ok(), name.ends_with("json"));
        assert_eq!(StackSettings::parse(&bytes).unwrap().secrets_provider(), Some(cloud()));
    }
}

#[test]
fn only_the_projects_own_config_keys_get_its_new_name() {
    let renamed = |text: &str| {
        let settings = StackSettings::parse(text.as_bytes()).unwrap();
        let bytes = settings.for_project(&"shop".parse().unwrap(), &"store".parse().unwrap())?;
        Ok(bytes.map(|bytes| String::from_utf8(bytes).unwrap()))
    };
    for text in [
        "config:\r\n  @:size: shop:size # shop:size\r\n  '@:key': {secure: v1:abc}\r\n  shopping:a: {shop:b: 1}\r\n",
        "\u{FEFF}base: &base\n  @:config:old: 1\nconfig:\n  <<: *base\n  shop: 2\n  \"@:my key\": 3\n",
        r#"{"config": {"@:size": "large", "aws:region": "shop:"}}"#,
    ] {
        assert_eq!(renamed(&text.replace('@', "shop")), Ok(Some(text.replace('@', "store"))));
    }
    assert_eq!(renamed("config:\n  store:size: 1\n"), Ok(None));
    assert!(matches!(renamed("config:\n  shop:a: 1\n  store:a: 2\n"), Err(SettingsError::KeyTaken { .. })));
    assert_eq!(renamed("config:\n  &key shop:a: 1\n  b: *key\n"), Err(SettingsError::UnusualKeys));
}
