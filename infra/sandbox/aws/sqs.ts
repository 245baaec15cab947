// The interruption queue, which has the cluster's name.
import type * as Sqs from '@aws-sdk/client-sqs';
import { createHash, randomUUID } from 'node:crypto';
import type { Message } from './account.js';
import { AwsError, checkRange, required } from './aws-error.js';
import type { Actions, Cloud } from './cloud.js';
import { ACCOUNT_ID } from './ids.js';

const RETENTION_MS = 300_000;
const LONGEST_VISIBILITY_SECONDS = 43_200;
const MOST_IN_BATCH = 10;

const md5 = (text: string): string => createHash('md5').update(text).digest('hex');

export function retainedMessages({ account: { messages } }: Cloud): Message[] {
  for (const { id, sentMs } of messages.values()) {
    if (sentMs + RETENTION_MS > Date.now()) break;
    messages.delete(id);
  }
  return [...messages.values()];
}

function enqueue(cloud: Cloud, body: string): string {
  const id = randomUUID();
  retainedMessages(cloud);
  cloud.account.messages.set(id, { id, body, sentMs: Date.now(), visibleAtMs: 0, receiveCount: 0 });
  cloud.announce('messages');
  return id;
}

/** Delivers an event about an instance as EventBridge would. */
export function publishEvent(
  cloud: Cloud,
  instanceId: string,
  detailType: string,
  detail: object,
  source = 'aws.ec2',
): void {
  const event = {
    version: '0',
    id: randomUUID(),
    'detail-type': detailType,
    source,
    account: ACCOUNT_ID,
    time: new Date().toISOString().replace(/\.\d+Z$/, 'Z'),
    region: cloud.region,
    resources: [`arn:aws:ec2:${cloud.region}:${ACCOUNT_ID}:instance/${instanceId}`],
    detail,
  };
  enqueue(cloud, JSON.stringify(event));
}

function checkQueue({ settings }: Cloud, nameOrUrl: string | undefined, pathPrefix = `/${ACCOUNT_ID}/`): void {
  if (nameOrUrl?.replace(/^https?:\/\/[^/]+/, '') === pathPrefix + settings.clusterName) return;
  throw new AwsError('QueueDoesNotExist', 'The specified queue does not exist.');
}

/** Each receive makes a new handle, and only the latest reaches the message. */
function messageOf({ account }: Cloud, handle = ''): Message | undefined {
  const [, id = '', receiveCount] = /^([\da-f-]{36})#(\d+)$/.exec(handle) ?? [];
  if (!id) throw new AwsError('ReceiptHandleIsInvalid', `The input receipt handle "${handle}" is not valid.`, 404);
  const message = account.messages.get(id);
  return message?.receiveCount === Number(receiveCount) ? message : undefined;
}

function deleteMessage(cloud: Cloud, handle: string | undefined): void {
  const message = messageOf(cloud, handle);
  if (message) cloud.account.messages.delete(message.id);
}

function deliver(message: Message, request: Sqs.ReceiveMessageRequest): Sqs.Message {
  message.visibleAtMs = Date.now() + (request.VisibilityTimeout ?? 30) * 1000;
  message.receiveCount++;
  const wanted: string[] = [...(request.MessageSystemAttributeNames ?? []), ...(request.AttributeNames ?? [])];
  const attributes = Object.entries({
    SentTimestamp: String(message.sentMs),
    ApproximateReceiveCount: String(message.receiveCount),
  }).filter(([name]) => wanted.includes(name) || wanted.includes('All'));
  return {
    MessageId: message.id,
    ReceiptHandle: `${message.id}#${message.receiveCount}`,
    Body: message.body,
    MD5OfBody: md5(message.body),
    Attributes: attributes.length > 0 ? Object.fromEntries(attributes) : undefined,
  };
}

export const sqsActions = {
  GetQueueUrl(cloud, { QueueName }: Sqs.GetQueueUrlRequest, { endpoint }): Sqs.GetQueueUrlResult {
    checkQueue(cloud, QueueName, '');
    return { QueueUrl: `${endpoint}/${ACCOUNT_ID}/${QueueName}` };
  },

  SendMessage(cloud, { QueueUrl, MessageBody }: Sqs.SendMessageRequest): Sqs.SendMessageResult {
    checkQueue(cloud, QueueUrl);
    const body = required(MessageBody || undefined, 'MessageBody');
    return { MessageId: enqueue(cloud, body), MD5OfMessageBody: md5(body) };
  },

  async ReceiveMessage(cloud, request: Sqs.ReceiveMessageRequest, { signal }): Promise<Sqs.ReceiveMessageResult> {
    const { MaxNumberOfMessages = 1, WaitTimeSeconds = 0 } = request;
    checkQueue(cloud, request.QueueUrl);
    checkRange('MaxNumberOfMessages', MaxNumberOfMessages, 1, MOST_IN_BATCH);
    checkRange('WaitTimeSeconds', WaitTimeSeconds, 0, 20);
    checkRange('VisibilityTimeout', request.VisibilityTimeout, 0, LONGEST_VISIBILITY_SECONDS);
    const deadlineMs = Date.now() + WaitTimeSeconds * 1000;
    while (!signal.aborted) {
      const messages = retainedMessages(cloud);
      const visible = messages.filter(({ visibleAtMs }) => visibleAtMs <= Date.now()).slice(0, MaxNumberOfMessages);
      if (visible.length > 0) {
        cloud.changed();
        return { Messages: visible.map((message) => deliver(message, request)) };
      }
      if (Date.now() >= deadlineMs) break;
      const wakeMs = messages.reduce((soonest, { visibleAtMs }) => Math.min(soonest, visibleAtMs), deadlineMs);
      await cloud.waitFor('messages', Math.max(0, wakeMs - Date.now()), signal);
    }
    return {};
  },

  DeleteMessage(cloud, { QueueUrl, ReceiptHandle }: Sqs.DeleteMessageRequest): void {
    checkQueue(cloud, QueueUrl);
    deleteMessage(cloud, ReceiptHandle);
  },

  DeleteMessageBatch(cloud, { QueueUrl, Entries = [] }: Sqs.DeleteMessageBatchRequest): Sqs.DeleteMessageBatchResult {
    checkQueue(cloud, QueueUrl);
    if (Entries.length === 0) throw new AwsError('EmptyBatchRequest', 'The batch has no entry.');
    if (Entries.length > MOST_IN_BATCH) throw new AwsError('TooManyEntriesInBatchRequest', 'The batch is too long.');
    const Successful: Sqs.DeleteMessageBatchResultEntry[] = [];
    const Failed: Sqs.BatchResultErrorEntry[] = [];
    for (const { Id, ReceiptHandle } of Entries) {
      try {
        deleteMessage(cloud, ReceiptHandle);
        Successful.push({ Id });
      } catch (error) {
        if (!(error instanceof AwsError)) throw error;
        Failed.push({ Id, SenderFault: true, Code: error.code, Message: error.message });
      }
    }
    return { Successful, Failed };
  },

  ChangeMessageVisibility(cloud, request: Sqs.ChangeMessageVisibilityRequest): void {
    checkQueue(cloud, request.QueueUrl);
    checkRange('VisibilityTimeout', request.VisibilityTimeout, 0, LONGEST_VISIBILITY_SECONDS);
    const message = messageOf(cloud, request.ReceiptHandle);
    if (!message) throw new AwsError('MessageNotInflight', 'The message is not in flight.');
    message.visibleAtMs = Date.now() + required(request.VisibilityTimeout, 'VisibilityTimeout') * 1000;
    cloud.announce('messages');
  },
} satisfies Actions;
