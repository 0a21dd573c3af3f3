/** The folders of a native bundle, and the type of what each holds. */
export const TYPE_OF_FOLDER = {
  skills: "skill",
  commands: "command",
  agents: "agent",
  scripts: "script",
  workflows: "workflow",
  tasks: "task",
  knowledge: "knowledge",
  instructions: "instruction",
  memories: "memory",
  lessons: "lesson",
  facts: "fact",
  env: "env",
  secrets: "secret",
} as const;

export type Folder = keyof typeof TYPE_OF_FOLDER;
export type AssetType = (typeof TYPE_OF_FOLDER)[Folder];

/** A parsed `[bundle//]folder/name[#heading]`. */
export interface Ref {
  bundle: string | undefined;
  /** The `folder/name` part. */
  id: string;
  heading: string | undefined;
}

export function parseRef(text: string): Ref {
  const [, bundle, id = "", heading] = /^(?:([\w.-]+)\/\/)?([^#]*)(?:#(.*))?$/s.exec(text.normalize()) ?? [];
  return { bundle, id, heading: heading || undefined };
}

export function isFolder(name: string): name is Folder {
  return Object.hasOwn(TYPE_OF_FOLDER, name);
}

export function typeOf(id: string): AssetType {
  return TYPE_OF_FOLDER[id.slice(0, id.indexOf("/")) as Folder];
}

/** The library knows a private asset only by its name, and never opens it. */
export function isPrivate(type: AssetType): boolean {
  return type === "env" || type === "secret";
}
