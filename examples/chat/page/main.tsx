import { createRoot } from 'react-dom/client';
import { SupportChat } from './support-chat.tsx';

const history = await (await fetch('/api/chat')).json();

createRoot(document.getElementById('root') as HTMLElement).render(<SupportChat history={history} />);
