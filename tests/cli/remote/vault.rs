//! Ways to reach Vault other than by a token over plain http.

use super::keys::assert_fails;
use super::servers::{Server, VAULT, VAULT_TOKEN, certificates, program};
use super::target::Target;

#[test]
#[ignore = "needs Vault"]
fn an_agent_supplies_the_token_and_may_demand_a_certificate() {
    let script = format!(
        r#"{}
        mkdir -p authorities/team; cp stranger.crt authorities/; cp authority.crt authorities/team/
        printf {VAULT_TOKEN} >token
        cat >agent.hcl <<END
        vault {{ address = "http://127.0.0.1:{}" }}
        auto_auth {{
          method "token_file" {{ config = {{ token_file_path = "token" }} }}
        }}
        api_proxy {{ use_auto_auth_token = true }}
        listener "tcp" {{
          address = "127.0.0.1:$PORT"
          tls_cert_file = "server.crt"
          tls_key_file = "server.key"
          tls_client_ca_file = "authority.crt"
          tls_require_and_verify_client_cert = true
        }}{}
        exec {} agent -config=agent.hcl"#,
        certificates(),
        VAULT.port,
        "\nEND",
        program("servers/bin/vault")
    );
    let agent = Server::start(&script, &[("CHECKPOINT_DISABLE", "1")]);
    let target = |files: &[(&str, &str)]| {
        let address = format!("https://localhost:{}", agent.port);
        let start = Target::file().with([("VAULT_ADDR", address.as_str()), ("SUTURE_NETWORK_RETRIES", "1")]);
        files
            .iter()
            .fold(start, |target, (name, file)| target.with([(*name, agent.folder.join(file).to_str().unwrap())]))
    };
    let (folder, certificate, key) =
        (("VAULT_CAPATH", "authorities"), ("VAULT_CLIENT_CERT", "client.crt"), ("VAULT_CLIENT_KEY", "client.key"));
    let admitted = target(&[folder, certificate, key]);
    agent.wait_until("the agent had its token", || admitted.create_key("hashivault://test").is_ok());
    let provider = admitted.round_trip("hashivault://test");

    let open = |files: &[(&str, &str)]| target(files).open_key(&provider);
    assert_fails(open(&[folder]), &["Vault failed"]);
    assert_fails(open(&[folder, certificate]), &["VAULT_CLIENT_KEY"]);
    assert_fails(open(&[folder, certificate, ("VAULT_CLIENT_KEY", "client.crt")]), &["client.crt", "private key"]);
    assert_fails(open(&[folder, certificate, key, ("VAULT_CACERT", "stranger.crt")]), &["certificate"]);
    assert_fails(open(&[("VAULT_CAPATH", "absent"), certificate, key]), &["absent"]);
    let direct = Target::file().with([("VAULT_ADDR", format!("http://127.0.0.1:{}", VAULT.port).as_str())]);
    assert_fails(direct.open_key(&provider), &["Vault denied access", "VAULT_TOKEN"]);
}
