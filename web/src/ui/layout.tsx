import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { words } from "../format";
import { link } from "../router";
import { Icon } from "./Icon";

interface Titled {
  title: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

interface PageProps extends Titled {
  about?: ComponentChildren;
  state?: string;
  /** The label and the address of the page above. */
  parent?: [string, string];
}

export function Page({ title, about, state, parent, actions, children }: PageProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Spile`;
    // The next Tab goes into the page, and not on through the menu.
    if (!document.activeElement?.closest("main")) heading.current?.focus();
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {parent && <a href={parent[1]}>‹ {parent[0]}</a>}
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {state && <Badge state={state} />}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

export const Card = ({ title, about, actions, children }: Titled & { about?: string }) => (
  <section class="card" aria-label={title}>
    <header>
      <div>
        <h2>{title}</h2>
        {about && <p class="muted">{about}</p>}
      </div>
      <div class="row">{actions}</div>
    </header>
    {children}
  </section>
);

export const Figures = ({ figures }: { figures: Record<string, ComponentChildren> }) => (
  <dl class="figures">
    {Object.entries(figures).map(([label, value]) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

const tones = {
  good: [
    "current",
    "polled",
    "active",
    "initialized",
    "completed",
    "waiting",
    "loaded",
    "passed",
    "add",
    "equal",
    "repaired",
  ],
  busy: ["loading", "running", "initial_running", "delta_running", "queued", "change"],
  warn: ["behind", "paused", "cancelled", "dropping", "reload"],
  bad: ["failed", "broken", "unreadable", "rejected", "dropped", "drop", "remove", "differs"],
};

export function Badge({ state }: { state: string }) {
  const tone = Object.entries(tones).find(([, states]) => states.includes(state))?.[0] ?? "";
  return <span class={`badge ${tone}`}>{words(state)}</span>;
}

/** `tabs` has the label for each last segment of the address. */
export const Tabs = ({ base, tabs, current }: { base: string[]; tabs: Record<string, string>; current: string }) => (
  <nav class="tabs" aria-label="Sections">
    {Object.entries(tabs).map(([segment, label]) => (
      <a key={segment} href={link(...base, segment)} aria-current={segment === current && "page"}>
        {label}
      </a>
    ))}
  </nav>
);

/** Modal for as long as it is rendered. */
export function Dialog({ title, actions, children, onClose, wide }: Titled & { onClose: () => void; wide?: boolean }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input:enabled")?.focus();
    return () => void setTimeout(() => opener?.focus());
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      <div class="stack">{children}</div>
      {actions && <footer>{actions}</footer>}
    </dialog>
  );
}
