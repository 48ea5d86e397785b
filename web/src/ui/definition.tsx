/** What the editors of flows and services both ask for. */

import type { ComponentChildren } from "preact";
import { TextField, type FieldProps } from "./fields";
import { Card } from "./layout";

type Text = Pick<FieldProps<string>, "value" | "onChange">;

interface GeneralProps {
  name: Text;
  description: Text;
  isNew?: boolean;
  children: ComponentChildren;
}

export const General = ({ name, description, isNew, children }: GeneralProps) => (
  <Card title="General">
    <TextField label="Name" required disabled={!isNew} placeholder="Letters, digits, _ and -" {...name} />
    <TextField label="Description" {...description} />
    {children}
  </Card>
);

export const ClientField = (text: Text) => <TextField label="SAP client" placeholder="Such as 100" {...text} />;

interface KeyProps {
  /** With commas between the columns. */
  keyColumns: Text;
  /** A NAME=VALUE on each line. */
  parameters: Text;
  placeholder?: string;
}

export const KeyAndParameters = ({ keyColumns, parameters, placeholder }: KeyProps) => (
  <div class="halves top">
    <TextField
      label="Key columns"
      help="Only in place of the object's own key, with commas between them"
      placeholder={placeholder}
      {...keyColumns}
    />
    <TextField
      label="View parameters"
      help="For a CDS view that has some: a NAME=VALUE on each line"
      lines={2}
      placeholder={placeholder}
      {...parameters}
    />
  </div>
);
