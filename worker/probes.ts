import { createServer, type Server } from 'node:http';
import { collectDefaultMetrics, register } from 'prom-client';
import { messageOf } from '../core/errors.js';

/** `whyNotReady` answers /readyz. Liveness asks only that the process answers: a restart mends no outage elsewhere. */
export function healthServer(whyNotReady: () => string | undefined): Server {
  return createServer(({ url }, response) => {
    const problem = url === '/readyz' ? whyNotReady() : undefined;
    if (url !== '/readyz' && url !== '/healthz') response.writeHead(404).end();
    else response.writeHead(problem ? 503 : 200).end(`${problem ?? 'ok'}\n`);
  });
}

export function metricsServer(): Server {
  collectDefaultMetrics({ eventLoopMonitoringPrecision: 100 });
  return createServer(({ url }, response) => {
    if (url !== '/metrics') return void response.writeHead(404).end();
    register.metrics().then(
      (metrics) => response.writeHead(200, { 'content-type': register.contentType }).end(metrics),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
}
