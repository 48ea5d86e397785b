import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Problem } from "../api/client";
import { capitalized } from "../format";
import type { Action, Load } from "../hooks";
import { Dialog } from "./layout";

/** The server puts commands in backticks. */
const withCommands = (text: string) =>
  text.split("`").map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p class="muted">{children}</p>}
  </div>
);

export const Failure = ({ message, hint }: { message: string; hint?: string }) => (
  <div class="notice bad" role="alert">
    {/* A caret under a quoted line needs letters of one width. */}
    <strong class={/^ *\^/m.test(message) ? "quoting" : ""}>{message}</strong>
    {hint && <p>{withCommands(hint)}</p>}
  </div>
);

export const Warnings = ({ texts }: { texts: string[] }) => (
  <>
    {texts.map((text) => (
      <div key={text} class="notice warn">
        {withCommands(capitalized(text))}
      </div>
    ))}
  </>
);

const ProblemNotice = ({ problem }: { problem?: Problem }) =>
  problem ? <Failure message={problem.message} hint={problem.hint} /> : null;

const Busy = ({ text }: { text: string }) => (
  <p class="busy-line" role="status">
    {text}
  </p>
);

/** What has come of an action. */
export const Feedback = ({ of }: { of: Action }) => (
  <>
    {of.isBusy && <Busy text="Working…" />}
    {of.notice && (
      <div class="notice good" role="status">
        {of.notice}
      </div>
    )}
    <ProblemNotice problem={of.problem} />
  </>
);

/** Data that has been loaded stays in view when a later load fails. */
export function Loaded<Data>({ from, children }: { from: Load<Data>; children: (data: Data) => ComponentChildren }) {
  return (
    <>
      <ProblemNotice problem={from.problem} />
      {from.data !== undefined ? children(from.data) : !from.problem && <Busy text="Loading…" />}
    </>
  );
}

interface QuestionProps {
  label: string;
  question: string;
  onConfirm: () => void;
  /** The consequences. */
  children: ComponentChildren;
}

export function Question({ label, question, onConfirm, onClose, children }: QuestionProps & { onClose: () => void }) {
  const confirm = () => {
    onClose();
    onConfirm();
  };
  const actions = (
    <>
      <button type="button" onClick={onClose}>
        Cancel
      </button>
      <button type="button" class="primary danger" onClick={confirm}>
        {label}
      </button>
    </>
  );
  return (
    <Dialog title={question} onClose={onClose} actions={actions}>
      <p>{children}</p>
    </Dialog>
  );
}

/** A button for what cannot be undone. */
export function ConfirmButton({ disabled, ...question }: QuestionProps & { disabled?: boolean }) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button type="button" class="danger" disabled={disabled} onClick={() => setAsking(true)}>
        {question.label}
      </button>
      {isAsking && <Question {...question} onClose={() => setAsking(false)} />}
    </>
  );
}
