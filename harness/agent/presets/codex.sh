mkdir -p "$HOME/.codex" && cat >"$HOME/.codex/config.toml" <<END || exit
model = "$PATCHBENCH_MODEL"
review_model = "$PATCHBENCH_MODEL"
model_provider = "patchbench"
web_search = "disabled"
allow_login_shell = false # its profile would replace the PATH of the sandbox
check_for_update_on_startup = false
analytics.enabled = false
features.multi_agent_v2.expose_spawn_agent_model_overrides = false

[model_providers.patchbench]
name = "patchbench"
base_url = "$OPENAI_BASE_URL"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[mcp_servers.patchbench]
url = "$PATCHBENCH_MCP_URL"
required = true
omit_tools_from = ["deferred", "code_mode"] # or the model must search for test_patch
startup_timeout_sec = 120
tool_timeout_sec = 7200
END
exec codex exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox -
