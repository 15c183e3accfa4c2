export OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1 \
	OPENCODE_DISABLE_LSP_DOWNLOAD=1 OPENCODE_DISABLE_PROJECT_CONFIG=1 npm_config_offline=true
export OPENCODE_CONFIG_CONTENT='{
	"provider": {"patchbench": {
		"npm": "@ai-sdk/openai-compatible",
		"options": {"baseURL": "'"$OPENAI_BASE_URL"'", "apiKey": "'"$OPENAI_API_KEY"'"},
		"models": {"'"$PATCHBENCH_MODEL"'": {}}}},
	"model": "patchbench/'"$PATCHBENCH_MODEL"'",
	"small_model": "patchbench/'"$PATCHBENCH_MODEL"'",
	"share": "disabled", "snapshot": false, "formatter": false, "lsp": false,
	"permission": {"*": "allow", "webfetch": "deny", "websearch": "deny", "codesearch": "deny", "question": "deny"},
	"mcp": {"patchbench": {"type": "remote", "url": "'"$PATCHBENCH_MCP_URL"'", "oauth": false, "timeout": 7200000}}}'
exec opencode run --format json --title patch
