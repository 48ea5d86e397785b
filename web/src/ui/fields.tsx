import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Connection } from "../api/types";

export interface FieldProps<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
  help?: string;
  disabled?: boolean;
  required?: boolean;
  /** In a table, whose heading already shows the label. */
  bare?: boolean;
}

type Labelled = Pick<FieldProps<string>, "label" | "help" | "bare">;

function Field({ label, help, bare, children }: Labelled & { children: (id: string) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id} class={bare ? "unseen" : ""}>
        {label}
      </label>
      {children(id)}
      {help && <small class="muted">{help}</small>}
    </div>
  );
}

interface TextProps extends FieldProps<string> {
  placeholder?: string;
  secret?: boolean;
  /** Makes it a field for code, of so many lines. */
  lines?: number;
}

export function TextField({ label, help, bare, onChange, lines, secret, ...rest }: TextProps) {
  const common = {
    ...rest,
    spellcheck: false,
    autocomplete: "off",
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const control = (id: string) => {
    if (lines) return <textarea id={id} rows={lines} {...common} />;
    return secret ? <input id={id} type="password" {...common} /> : <input id={id} type="text" {...common} />;
  };
  return <Field {...{ label, help, bare }}>{control}</Field>;
}

/** `options` are pairs of a value and its label. A value that is not among them is offered too. */
export function Select({
  label,
  help,
  bare,
  onChange,
  options,
  ...rest
}: FieldProps<string> & { options: string[][] }) {
  const all = options.some(([value]) => value === rest.value) ? options : [...options, [rest.value]];
  return (
    <Field {...{ label, help, bare }}>
      {(id) => (
        <select id={id} {...rest} onChange={(event) => onChange(event.currentTarget.value)}>
          {all.map(([value, text]) => (
            <option key={value} value={value}>
              {text ?? value}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** `none` is the label of the empty value; without it, that is not offered. */
export function ConnectionSelect({
  connections,
  none,
  ...rest
}: FieldProps<string> & { connections: Connection[]; none?: string }) {
  return <Select {...rest} options={[...(none ? [["", none]] : []), ...connections.map((each) => [each.name])]} />;
}

export const Checkbox = ({ label, value, onChange, disabled, bare }: FieldProps<boolean>) => (
  <label class="checkbox">
    <input
      type="checkbox"
      checked={value}
      disabled={disabled}
      onChange={(event) => onChange(event.currentTarget.checked)}
    />
    <span class={bare ? "unseen" : ""}>{label}</span>
  </label>
);

export const Form = ({
  onSubmit,
  inline,
  children,
}: {
  onSubmit: () => void;
  inline?: boolean;
  children: ComponentChildren;
}) => (
  <form
    class={inline ? "inline" : "stack"}
    onSubmit={(event) => {
      event.preventDefault();
      // A dialog's form may lie within the page's.
      event.stopPropagation();
      onSubmit();
    }}
  >
    {children}
  </form>
);

/** `items` with `item` in or out. */
export const toggled = <Item,>(items: Item[], item: Item, isIn: boolean) =>
  isIn ? [...items, item] : items.filter((each) => each !== item);
