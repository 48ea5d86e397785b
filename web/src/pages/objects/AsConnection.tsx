import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useConnections } from "../../hooks";
import { Loaded } from "../../ui/feedback";
import { AddConnection } from "../Connections";

interface Props {
  /** A connection's name, or the location of a source that was given as a URL. */
  source: string;
  children: (connection: string) => ComponentChildren;
}

function AtLocation({ source, children }: Props) {
  const connections = useConnections();
  const [isAdding, setAdding] = useState(false);
  const close = () => {
    setAdding(false);
    connections.reload();
  };
  return (
    <Loaded from={connections}>
      {(all) => {
        const stored = all.find((each) => each.url === source);
        if (stored) return children(stored.name);
        return (
          <div class="notice warn row">
            <span class="grow">To look into {source}, the console needs it as a connection.</span>
            <button type="button" onClick={() => setAdding(true)}>
              Add connection
            </button>
            {isAdding && <AddConnection url={source} onClose={close} />}
          </div>
        );
      }}
    </Loaded>
  );
}

/** The routes that look into a source take no URL, so this finds or asks for a connection to the same place. */
export const AsConnection = ({ source, children }: Props) =>
  /^[\w.-]+$/.test(source) ? <>{children(source)}</> : <AtLocation source={source}>{children}</AtLocation>;
