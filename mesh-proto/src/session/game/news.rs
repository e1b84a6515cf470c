//! What the game's owners have to tell the game, and the events that this becomes.

use super::{Game, News, Scene};
use crate::base::{Error, Instant, SessionTime, lend};
use crate::blob::BlobNews;
use crate::consensus::Consensus;
use crate::dealing::RequestNews;
use crate::ledger::Ticket;
use crate::replication::TransientNews;
use crate::reporting::Event;

impl Game<'_> {
    pub(super) fn next_command<'a>(&self, consensus: &'a Consensus<'_>) -> Option<(Ticket, &'a [u8])> {
        self.draft.has_drained(consensus).then(|| self.offers.next(consensus))?
    }

    #[inline]
    pub(super) fn find_news(
        &mut self,
        (entities, consensus): Scene<'_, '_>,
        time: SessionTime,
        has_ended: bool,
    ) -> Option<News> {
        if !consensus.is_member() && self.sent.unread(consensus.ledger()).is_none() {
            self.sent.on_seat_ended();
        }
        if !consensus.is_host() {
            self.offers.start_again();
        }
        // The answers of a new membership wait until the game has heard that the last has ended.
        let is_due = |(_, answer): &(_, Option<_>)| answer.is_none() || !(has_ended && consensus.is_member());
        let answer = self.sent.unread(consensus.ledger()).filter(is_due).map(|_| News::Answer);
        let blob = self.transfers.has_news().then_some(News::Blob);
        if has_ended {
            return answer.or(blob.filter(|_| !consensus.is_member()));
        }
        let (tracks, spreader) = (entities.tracks(), &self.spreader);
        let changed = (0..tracks.len())
            .find(|&row| spreader.details.components.unreported(row).is_some() && !tracks[row].unconfirmed);
        (changed.map(News::Component))
            .or_else(|| spreader.transients.has_news(tracks.viewpoint(time).shown).then_some(News::Transient))
            .or(answer)
            .or_else(|| self.requests.take_news(consensus).map(News::Request))
            .or_else(|| self.next_command(consensus).map(|_| News::Command))
            .or(blob)
    }

    #[inline]
    pub(super) fn report_news<'b>(
        &mut self,
        news: News,
        (entities, consensus): Scene<'_, '_>,
        (now, time): (Instant, SessionTime),
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        let ledger = consensus.ledger();
        Ok(match news {
            News::Component(row) => {
                let change = self.spreader.details.report(row, buffer)?;
                change.map(|(entity, component, value)| Event::ComponentChanged { entity, component, value })
            }
            News::Transient => {
                match self.spreader.transients.report(entities.tracks().viewpoint(time).shown, buffer)? {
                    Some(TransientNews::Spawned { entity, owner, data }) => {
                        owner.map(|owner| Event::TransientSpawned { entity, owner, data })
                    }
                    Some(TransientNews::Ended(entity)) => Some(Event::TransientEnded { entity }),
                    None => None,
                }
            }
            News::Answer => {
                let Some((command, answer)) = self.sent.unread(ledger) else { return Ok(None) };
                let answer = answer.map(|answer| lend(buffer, answer, &[])).transpose()?;
                self.sent.mark_read();
                Some(answer.map_or(Event::CommandLost { command }, |(answer, _)| Event::CommandAnswered {
                    command,
                    answer,
                }))
            }
            News::Request(RequestNews::Asked(entity, member)) => {
                Some(Event::EntityRequested { entity, member })
            }
            News::Request(RequestNews::Declined(entity)) => Some(Event::RequestDeclined { entity }),
            News::Command => {
                let Some((ticket, text)) = self.next_command(consensus) else { return Ok(None) };
                let (bytes, _) = lend(buffer, text, &[])?;
                self.offers.on_offered(ticket);
                ledger.roster.id(ticket.slot).map(|from| Event::CommandReceived { ticket, from, bytes })
            }
            News::Blob => {
                self.transfers.report(now, ledger.limits.message_bytes.into(), buffer)?.map(|news| match news
                {
                    BlobNews::Offered { blob, from, len, about } => {
                        Event::BlobOffered { blob, from, len, about }
                    }
                    BlobNews::Wanted { blob, offset, len } => Event::BlobWanted { blob, offset, len },
                    BlobNews::Data { blob, offset, bytes } => Event::BlobData { blob, offset, bytes },
                    BlobNews::Ended { blob, member, outcome } => Event::BlobEnded { blob, member, outcome },
                })
            }
        })
    }
}
