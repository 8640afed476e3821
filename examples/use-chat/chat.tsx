// A chat page on the AI SDK's useChat, with Perdure's gateway as its server. See docs/use-chat.md.
import { useChat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  type DynamicToolUIPart,
  getToolName,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  type ToolUIPart,
  type UIMessage,
} from "ai";
import { useState } from "react";
import { createRoot } from "react-dom/client";

const query = new URLSearchParams(location.search);
const api = `${query.get("gateway") ?? "http://127.0.0.1:8240"}/v1/chat/${query.get("agent") ?? "payment-reviewer"}`;
// The chat's id is kept in the address, so that a reload finds it again.
location.hash ||= crypto.randomUUID();
const id = location.hash.slice(1);

// This page runs one tool itself.
const client_tools = [
  { id: "client.time_zone", description: "Get the user's time zone.", input_schema: { type: "object" }, read_only: true },
];
const transport = new DefaultChatTransport({ api, body: { client_tools } });

function Chat({ history }: { history: UIMessage[] }) {
  const [text, setText] = useState("");
  const [waiting, setWaiting] = useState("");
  const chat = useChat({
    id,
    transport,
    messages: history,
    resume: true,
    sendAutomaticallyWhen: (state) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(state) || lastAssistantMessageIsCompleteWithToolCalls(state),
    onToolCall({ toolCall: { toolName, toolCallId } }) {
      if (toolName !== "time_zone") return;
      void chat.addToolOutput({ tool: toolName, toolCallId, output: Intl.DateTimeFormat().resolvedOptions().timeZone });
    },
    onData: ({ type, data }) => type === "data-waiting" && setWaiting((data as { title: string }).title),
    onFinish: () => setWaiting(""),
  });

  function toolOf(part: ToolUIPart | DynamicToolUIPart) {
    const [tool, { toolCallId }] = [getToolName(part), part];
    const asks = tool === "question" && part.state === "input-available";
    const answers = asks ? ((part.input as { choices?: string[] }).choices ?? []) : [];
    return (
      <div className="tool" key={toolCallId}>
        <strong>{tool}</strong> {part.state}
        <code>{JSON.stringify(part.input)}</code>
        <code>{part.errorText ?? JSON.stringify(part.output)}</code>
        {part.state === "approval-requested" &&
          [true, false].map((approved) => (
            <button
              type="button"
              key={String(approved)}
              className={approved ? "allow" : "deny"}
              onClick={() => chat.addToolApprovalResponse({ id: part.approval.id, approved })}
            >
              {approved ? "Allow" : "Deny"}
            </button>
          ))}
        {answers.map((output) => (
          <button type="button" key={output} className="choice" onClick={() => chat.addToolOutput({ tool, toolCallId, output })}>
            {output}
          </button>
        ))}
      </div>
    );
  }

  const isBusy = chat.status === "submitted" || chat.status === "streaming";
  return (
    <>
      {chat.messages.map((message) => (
        <article key={message.id} className={message.role}>
          {message.parts.map((part, place) =>
            // biome-ignore lint/suspicious/noArrayIndexKey: a text part has no id
            part.type === "text" ? <p key={place}>{part.text}</p> : isToolUIPart(part) && toolOf(part),
          )}
        </article>
      ))}
      {waiting && <p role="status">Waiting for someone else: {waiting}</p>}
      {chat.error && (
        <p role="alert">
          {chat.error.message}{" "}
          <button type="button" className="retry" onClick={() => chat.regenerate()}>
            Try again
          </button>
        </p>
      )}
      <form
        aria-busy={isBusy}
        onSubmit={(event) => {
          event.preventDefault();
          void chat.sendMessage({ text });
          setText("");
        }}
      >
        <input aria-label="Message" required value={text} onChange={(event) => setText(event.target.value)} />
        <button type="submit" disabled={isBusy}>
          Send
        </button>
        <button type="button" className="stop" disabled={!isBusy} onClick={() => fetch(`${api}/${id}/stop`, { method: "POST" })}>
          Stop
        </button>
      </form>
    </>
  );
}

const root = createRoot(document.querySelector("main") as HTMLElement);
const loaded = await fetch(`${api}/${id}/messages`).catch(() => undefined);
root.render(
  loaded?.ok ? <Chat history={await loaded.json()} /> : <p role="alert">Start the gateway with --origin {location.origin}.</p>,
);
