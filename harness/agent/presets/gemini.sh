# The program has other models for summaries, subagents and fallback. Each becomes the model under test.
models=
for model in auto pro flash flash-lite gemini-2.5-pro gemini-2.5-flash gemini-2.5-flash-lite gemini-3-pro-preview \
	gemini-3-flash-preview gemini-3.1-pro-preview gemini-3.1-flash-lite gemini-3.5-flash gemini-3.5-flash-lite \
	gemini-3.8-flash "$PATCHBENCH_MODEL"; do
	models="$models${models:+, }\"$model\": {\"default\": \"$PATCHBENCH_MODEL\", \"contexts\": []}"
done
mkdir -p "$HOME/.gemini" && cat >"$HOME/.gemini/settings.json" <<END || exit
{
	"security": {"auth": {"selectedType": "gemini-api-key"}},
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "plan": {"modelRouting": false}},
	"privacy": {"usageStatisticsEnabled": false},
	"advanced": {"autoConfigureMemory": false, "ignoreLocalEnv": true},
	"tools": {"exclude": ["google_web_search", "web_fetch"]},
	"experimental": {"dynamicModelConfiguration": true},
	"modelConfigs": {"modelIdResolutions": {$models}},
	"mcpServers": {"patchbench": {"httpUrl": "$PATCHBENCH_MCP_URL", "trust": true, "timeout": 7200000}}
}
END
export GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_CLI_NO_RELAUNCH=true
exec gemini --model "$PATCHBENCH_MODEL" --approval-mode yolo --output-format stream-json
