export interface MimePart {
  /** Undefined for user data that is not MIME. */
  contentType?: string;
  body: string;
}

/** The leaves of a MIME document. Anything else is one part without a type. */
export function mimeParts(userData: string): MimePart[] {
  const text = userData.replaceAll('\r\n', '\n').trimStart();
  return /^(MIME-Version|Content-Type):/i.test(text) ? leavesOf(text) : [{ body: text }];
}

function leavesOf(entity: string): MimePart[] {
  const [head = '', ...paragraphs] = `\n${entity}`.split('\n\n');
  const headers = head.replace(/\n[ \t]+/g, ' ');
  const body = paragraphs.join('\n\n');
  const contentType = /^Content-Type:\s*([^;\s]+)/im.exec(headers)?.[1]?.toLowerCase() ?? 'text/plain';
  if (!contentType.startsWith('multipart/')) {
    const encoded = /^Content-Transfer-Encoding:\s*base64/im.test(headers);
    return [{ contentType, body: encoded ? Buffer.from(body, 'base64').toString() : body }];
  }

  const boundary = /boundary="?([^";\n]+)/i.exec(headers)?.[1];
  if (!boundary) throw new Error('its MIME header names no boundary');
  const parts: string[][] = [];
  for (const line of body.split('\n')) {
    if (line.trimEnd() === `--${boundary}--`) break;
    if (line.trimEnd() === `--${boundary}`) parts.push([]);
    else parts.at(-1)?.push(line);
  }
  return parts.flatMap((lines) => leavesOf(lines.join('\n')));
}
