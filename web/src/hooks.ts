import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { api, asProblem, type Problem } from "./api/client";
import type { Caller, Connection } from "./api/types";

export const pollSeconds = 2;

export const CallerContext = createContext<Caller>({ name: "", scope: "read", services: [] });
export const useCaller = () => useContext(CallerContext);
export const useIsAdmin = () => useCaller().scope === "admin";

export interface Load<Data> {
  data?: Data;
  problem?: Problem;
  reload: () => void;
}

/** Loads again when `inputs` change, and `everySeconds` after each answer while the tab can be seen. */
export function useLoad<Data>(load: () => Promise<Data>, inputs: unknown[], everySeconds = 0): Load<Data> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ key: string; data?: Data; problem?: Problem }>({ key });
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isWanted = true;
    let timer = 0;
    const fetchNow = async () => {
      const result = await load().then(
        (data) => ({ data, problem: undefined }),
        (error) => ({ problem: asProblem(error) }),
      );
      if (!isWanted) return;
      setState((old) => ({ ...(old.key === key ? old : { key }), ...result }));
      if (everySeconds > 0) fetchLater();
    };
    const fetchLater = () => {
      timer = setTimeout(() => (document.hidden ? fetchLater() : void fetchNow()), everySeconds * 1000);
    };
    void fetchNow();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, round]);
  return { ...(state.key === key && state), reload: () => setRound((old) => old + 1) };
}

export interface Action {
  isBusy: boolean;
  problem?: Problem;
  /** The text that the last work returned. */
  notice?: string;
  run: (work: () => Promise<string | void>) => void;
}

/** Work that the user starts. `after` is called when it has ended, well or not. */
export function useAction(after?: () => void): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const run: Action["run"] = (work) => {
    const starter = document.activeElement as HTMLElement | null;
    setState({ isBusy: true });
    void work()
      .then(
        (notice) => setState({ isBusy: false, notice: notice ?? undefined }),
        (error) => setState({ isBusy: false, problem: asProblem(error) }),
      )
      .then(after)
      // A button loses the focus while it is disabled.
      .then(() => setTimeout(() => document.activeElement === document.body && starter?.focus()));
  };
  return { ...state, run };
}

export const getConnections = async () => (await api.get<{ connections: Connection[] }>("/connections")).connections;
export const useConnections = () => useLoad(getConnections, []);

/** A value, and a function that replaces some of its members. */
export function useDraft<Draft>(initial: Draft) {
  const [draft, setDraft] = useState(initial);
  return [draft, (changes: Partial<Draft>) => setDraft((old) => ({ ...old, ...changes }))] as const;
}
