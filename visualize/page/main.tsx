import { createRoot } from 'react-dom/client';
import { App } from './app.tsx';
import { Connection } from './model/connection.ts';
import './styles/base.css';
import './styles/frame.css';
import './styles/list.css';
import './styles/chart.css';
import './styles/waterfall.css';
import './styles/transcript.css';
import './styles/details.css';
import './styles/dialog.css';

const connection = new Connection(JSON.parse(document.getElementById('updates')?.textContent ?? 'null'));
createRoot(document.getElementById('root') as HTMLElement).render(<App connection={connection} />);
