export ANTHROPIC_DEFAULT_HAIKU_MODEL="$PATCHBENCH_MODEL" ANTHROPIC_DEFAULT_SONNET_MODEL="$PATCHBENCH_MODEL" \
	ANTHROPIC_DEFAULT_OPUS_MODEL="$PATCHBENCH_MODEL" CLAUDE_CODE_SUBAGENT_MODEL="$PATCHBENCH_MODEL" \
	CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1 \
	ENABLE_TOOL_SEARCH=false MCP_TOOL_TIMEOUT=7200000
exec claude --print --verbose --output-format stream-json --model "$PATCHBENCH_MODEL" \
	--dangerously-skip-permissions --disallowed-tools WebSearch,WebFetch --setting-sources user --strict-mcp-config \
	--mcp-config '{"mcpServers": {"patchbench": {"type": "http", "url": "'"$PATCHBENCH_MCP_URL"'"}}}'
